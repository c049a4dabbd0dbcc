// What each control does.

import { SiteMap } from "./map.js";
import { $, action, ask, request } from "./page.js";
import { showForecast, showSite, showState } from "./panel.js";

const POLL_MS = 4000;
let state, map, site, painted;

const open = action(show);

async function show(which) {
  site = which && (await ask(`site?${new URLSearchParams(which)}`));
  showSite(site, state);
  map.point(site);
  if (site) $("site").focus();
}

async function refresh() {
  state = await ask("state");
  document.body.classList.toggle("survey", Boolean(state.grid));
  document.body.classList.toggle("nowhere", !state.has_geography);
  if (!map && state.grid) $("round").n.value = 1;
  map ??= new SiteMap(state, open);
  showState(state, open);
  $("forecast").replaceChildren();
  if (painted !== state.learned_version) {
    map.showChances(new Float64Array(await (await request("chances")).arrayBuffer()));
    painted = state.learned_version;
  }
  map.show(state);
}

// Change the open site, and show it as it then is.
async function change(path, body) {
  const answer = await ask(path, body);
  await refresh();
  await show({ site_id: site.site_id });
  return answer?.summary;
}

$("round").onsubmit = action(async () => {
  const { picks, notices } = await ask("round", { n: Number($("round").n.value) });
  await refresh();
  await show(state.grid && picks.length ? { site_id: picks[0] } : null);
  return [`${picks.length} picked.`, ...notices].join("\n");
}, "Choosing sites…");

$("result").onsubmit = action(() => {
  const form = new FormData($("result"));
  form.set("site_id", site.site_id);
  if (!form.get("image").size) form.delete("image");
  return change("result", form);
});
$("skip").onsubmit = action(() => change("skip", { site_id: site.site_id, reason: $("skip").reason.value }));
$("cancel").onclick = action(() => change("cancel", { site_id: site.site_id }));
$("close-site").onclick = () => open(null).then(() => $("map").focus());
$("find").onsubmit = action(() => show({ site_id: $("find").site_id.value }));
$("ask-forecast").onclick = action(async () => showForecast(await ask("forecast")));

function sendFile(dryRun) {
  const form = new FormData($("lab"));
  form.set("dry_run", dryRun);
  if (!form.get("ids").size) form.delete("ids");
  return ask("file", form);
}

const review = action(async () => {
  $("review").hidden = true;
  if (!$("lab").file.files.length) return;
  const taken = await sendFile(true).catch((error) => {
    $("lab-options").open = true;
    throw error;
  });
  $("account").textContent = [...taken.notices, taken.summary].join("\n");
  $("review").hidden = false;
  $("review").focus();
  return "Nothing is recorded until you accept.";
}, "Reading the file…");

$("lab").onchange = () => {
  $("review").hidden = true;
  review();
};
$("lab").onreset = () => ($("review").hidden = true);
$("lab").onsubmit = review;
$("accept").onclick = action(async () => {
  const taken = await sendFile(false);
  $("lab").reset();
  await refresh();
  await show(null);
  return taken.summary;
}, "Recording…");

document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  if (!event.dataTransfer.files.length) return;
  (state.grid ? $("result").image : $("lab").file).files = event.dataTransfer.files;
  if (!state.grid) review();
};

await action(refresh, "Loading the campaign…")();

// The command line, or a colleague, may change the campaign at any time.
setInterval(async () => {
  if (document.hidden || document.body.classList.contains("busy")) return;
  const version = await ask("version").catch(() => state?.version);
  if (version !== state?.version) action(refresh)();
}, POLL_MS);
