// Keeps the parts marked data-live fresh. A part that a person is using stays as
// it is, so a half-filled form keeps its text, and the revision that it was
// opened with.
"use strict";

document.addEventListener("input", (event) => {
  event.target.closest("[data-live]")?.setAttribute("data-typed", "");
});

function inUse(part) {
  const selection = getSelection();
  return (
    part.hasAttribute("data-typed") ||
    part.querySelector("details[open]") !== null ||
    (!selection.isCollapsed && selection.containsNode(part, true))
  );
}

const revisionOf = (part) => part.querySelector("[name=revision]")?.value;

function update(part, fresh) {
  if (!fresh || fresh.innerHTML === part.innerHTML) return;
  if (inUse(part)) {
    if (revisionOf(fresh) !== revisionOf(part)) part.querySelector(".moved-on")?.removeAttribute("hidden");
    return;
  }
  // Keep a keyboard user's place.
  const stops = () => [...part.querySelectorAll("a, button, summary")];
  const focused = part.contains(document.activeElement) ? document.activeElement.outerHTML : null;
  part.replaceChildren(...fresh.childNodes);
  stops().find((stop) => stop.outerHTML === focused)?.focus({ preventScroll: true });
}

async function refresh() {
  let failed = false;
  try {
    // A redirect means that the sign-in has run out.
    const answer = await fetch(location.href, { redirect: "error", signal: AbortSignal.timeout(20000) });
    if (!answer.ok) throw new Error(answer.statusText);
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    document.title = page.title;
    for (const part of document.querySelectorAll("[data-live]")) update(part, page.getElementById(part.id));
  } catch {
    failed = true;
  }
  document.getElementById("unreachable").hidden = !failed;
}

// Asking the account must not leave the page, or a half-typed form would be lost.
document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.id !== "ask") return;
  event.preventDefault();
  const body = new URLSearchParams(new FormData(form, event.submitter));
  const answer = await fetch(location.href, { method: "POST", body }).catch(() => null);
  if (!answer?.ok || !new URL(answer.url).searchParams.has("query")) return form.submit(); // to show the cause
  history.replaceState(null, "", answer.url);
  await refresh();
});

// Back may bring a page out of the browser's memory, with its ticks and its old news.
addEventListener("pageshow", (event) => {
  if (event.persisted) location.replace(location.pathname + location.search);
});

(async () => {
  for (;;) {
    await new Promise((wake) => setTimeout(wake, document.body.dataset.refreshSeconds * 1000));
    if (!document.hidden) await refresh();
  }
})();
