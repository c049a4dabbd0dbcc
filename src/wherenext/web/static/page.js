// Talking to the server, and building elements. Users' text only ever becomes a text node.

export const $ = (id) => document.getElementById(id);
export const percent = (share) => (share < 0.005 ? "under 1%" : share > 0.995 ? "over 99%" : `${Math.round(share * 100)}%`);
export const number = (value) => value.toLocaleString("en", { maximumSignificantDigits: 7 });

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function define(list, pairs) {
  list.replaceChildren(...pairs.flatMap(([term, text]) => [element("dt", {}, term), element("dd", {}, text)]));
}

export async function request(path, body) {
  const asJson = { headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const options = body && { method: "POST", ...(body instanceof FormData ? { body } : asJson) };
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error("The server does not answer. Is `wherenext serve` still running?");
  });
  if (response.ok) return response;
  const refusal = await response.json().catch(() => ({}));
  throw new Error(refusal.error ?? "The server failed. Its terminal says why.");
}

export const ask = async (path, body) => (await request(path, body)).json();

export function say(text, isError = false) {
  $("message").textContent = text;
  $("message").className = isError ? "error" : "";
}

// An event handler that shows its errors. While one runs, no other starts, so a double click spends nothing twice.
export function action(work, doing = "Working…") {
  return async (event) => {
    event?.preventDefault?.();
    if (document.body.classList.contains("busy")) return;
    document.body.classList.add("busy");
    const slow = setTimeout(say, 400, doing);
    try {
      say((await work(event)) ?? "");
    } catch (error) {
      say(error.message, true);
    } finally {
      clearTimeout(slow);
      document.body.classList.remove("busy");
    }
  };
}
