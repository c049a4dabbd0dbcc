// What stands beside the map: the budget, the picks, the curve, and one site.

import { pictureOf, placeOf } from "./map.js";
import { $, define, element, number, percent } from "./page.js";

export function showState(state, open) {
  const { status } = state, whole = Math.max(status.budget, status.spent + status.committed, 1);
  document.title = `${state.name} · wherenext`;
  $("name").textContent = state.name;
  $("target").textContent = `${status.target}: ${number(status.finds)} found in ${number(status.done)} sampled`;
  $("spent").style.width = `${(100 * status.spent) / whole}%`;
  $("held").style.width = `${(100 * status.committed) / whole}%`;
  $("budget").ariaLabel = $("budget-words").textContent = `Budget ${new Map(state.lines).get("Budget")}`;
  $("caution").textContent = state.caution;
  define($("status"), state.lines.filter(([label]) => !["Target", "Budget"].includes(label)));

  const most = Math.max(state.curve.at(-1)[1], 1);
  const steps = state.curve.map(([spent, finds]) => `H${34 + (296 * spent) / whole}V${104 - (92 * finds) / most}`);
  $("finds").setAttribute("d", `M34 104${steps.join("")}`);
  $("most-finds").textContent = most;
  $("most-spent").textContent = number(whole);
  $("curve").ariaLabel = `${status.finds} finds for ${status.spent} of the budget`;

  $("pending").hidden = !state.picks.length;
  $("routes").textContent = state.routes.map((route) => `${route.name}: ${route.length.toFixed(1)} ${route.unit}.`).join(" ");
  $("picks").replaceChildren(...state.picks.map((pick) => {
    const title = `${pick.backup_for ? `Backup for ${pick.backup_for}:` : `${placeOf(pick)}.`} ${pick.site_id}`;
    const chance = pick.probability === null ? "" : ` · ${percent(pick.probability)}`;
    const properties = { type: "button", onclick: () => open({ site_id: pick.site_id }) };
    const button = element("button", properties, element("b", {}, title), chance, element("small", {}, pick.reason));
    return element("li", { className: pick.backup_for ? "backup" : "" }, button);
  }));
}

export function showSite(site, state) {
  $("site").hidden = !site;
  if (!site) return;
  const done = site.measurements.length > 0, chance = site.probability ?? null;
  $("site-name").textContent = site.site_id;
  $("site-state").textContent = [
    site.state === "open" ? "not sampled" : site.state,
    site.skipped_because,
    chance !== null && `${percent(chance)} chance of a find`,
    site.lat !== null && `lon ${site.lon.toFixed(5)}, lat ${site.lat.toFixed(5)}`,
  ].filter(Boolean).join(" · ");
  $("site-reason").textContent = site.pick?.reason ?? site.reason ?? "";
  $("site-picture").hidden = !state.pictures.includes(site.site_id);
  if (!$("site-picture").hidden) $("site-picture").src = pictureOf(site.site_id, state);
  $("site-results").replaceChildren(...site.measurements.map((each) =>
    element("li", {}, [`${each.analyte}: ${each.result}`, each.sample_id, each.date].filter(Boolean).join(" · "))));
  define($("concepts"), Object.entries(site.concepts).map(([name, value]) =>
    [name, typeof value === "number" ? number(value) : (value ?? "blank")]));

  $("result").reset();
  $("skip").reset();
  $("values").replaceChildren(...state.fields.map(({ heading, unit }) => element(
    "label", {}, `${heading === "result" ? "Result" : heading}${unit ? ` in ${unit}` : ""}`,
    element("input", { name: "values", placeholder: state.grid ? "how many: 0, 1, 2…" : "12.5, <0.2 or ND", autocomplete: "off" }),
  )));
  $("result").hidden = !site.listed;
  $("correct").hidden = !done;
  $("skip").hidden = !["open", "pending", "backup"].includes(site.state);
  $("cancel").hidden = !["pending", "skipped"].includes(site.state);
}

export function showForecast({ ahead, behind }) {
  const range = (row) => `${row.expected.toFixed(1)} finds (90% interval ${row.low} to ${row.high})`;
  const lines = [
    ...ahead.filter((row) => row.expected !== null).map((row) => `${row.samples} more samples: expect ${range(row)}.`),
    ...behind.filter((row) => row.expected !== null).map((row) => `Round ${row.round} promised ${range(row)}, and found ${row.finds}.`),
  ];
  $("forecast").replaceChildren(...(lines.length ? lines : ["There is no forecast yet."]).map((line) => element("li", {}, line)));
}
