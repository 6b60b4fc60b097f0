// The guard holds the submit button locked, in every document from its start. It
// listens ahead of the page, so it stops a press whoever makes it: a step with a
// wrong locator, a label that points at the button, or the page's own script.

// The button is locked, then armed, then pressing for one gesture, then spent.
let lock = 'locked';
// watched is what the confirmation page read as, when it passed the checks.
let watched = null;
// aimed is the element that the pointer is on its way to.
let aimed = null;
// outcome is what came of the last click: landed, missed, guarded or changed.
let outcome = '';
// heldBack is true once the page's own script has tried to order. That may come
// well after the click that set it off, so it is kept for the next look.
let heldBack = false;
// namesElsewhere is what the submit button is called in the page's other frames.
let namesElsewhere = [];

const buttonNames = element => [textOf(element), squeeze(element.getAttribute('aria-label'))].filter(Boolean);

// A document cannot tell which frame it is in, so the locator is tried in each.
function submitButtons() {
  if (!submitButton || submitButton.frame && window === top) return [];
  return search(submitButton, document, {hiddenToo: true, everywhere: true}).map(element => closest(element, 'button, a, [role=button]') ?? element);
}

// guarded returns the submit button, and any twin of it that the locator leaves out.
function guarded() {
  const buttons = submitButtons(), names = [...buttons.flatMap(buttonNames), ...namesElsewhere];
  if (!names.length) return buttons;
  const twins = select('button, input, a, [role=button]', document, {deep: true}).filter(element => buttonNames(element).some(name => names.includes(name)));
  return [...buttons, ...twins];
}

const orderForms = () => guarded().map(button => button.form ?? closest(button, 'form')).filter(Boolean);
const hasChanged = () => watched !== null && JSON.stringify(read(watched.query, document, true)) !== watched.seen;
const isUnlocked = () => lock === 'pressing' || lock === 'spent';

function stop(event, why) {
  event.preventDefault();
  event.stopImmediatePropagation();
  // A miss promises that nothing was clicked, so it never replaces another outcome.
  if (!outcome || outcome === 'landed' && why === 'guarded' && lock === 'locked') outcome = why;
}

function holdBack(event) {
  stop(event, 'guarded');
  heldBack = true;
}

function onInput(event) {
  if (event.key !== undefined && event.key !== 'Enter' && event.key !== ' ') return;
  const path = event.composedPath();
  if (aimed && event.isTrusted && outcome !== 'landed' && (outcome || !path.includes(aimed))) return stop(event, 'missed');
  if (guarded().some(button => path.includes(button))) {
    // What the page does by script after the press is part of that press.
    if (!event.isTrusted) return isUnlocked() || holdBack(event);
    if (lock === 'locked' || lock === 'spent') return stop(event, 'guarded');
    const begins = lock === 'armed' || event.type === 'pointerdown' || event.type === 'keydown';
    if (begins && hasChanged()) {
      if (lock === 'armed') outcome = '';
      lock = 'locked';
      return stop(event, 'changed');
    }
    lock = event.type === 'click' ? 'spent' : 'pressing';
    outcome = 'landed';
  }
  if (aimed && event.isTrusted) outcome ||= 'landed';
  if (outcome === 'landed' && event.type === 'click') aimed = null;
}

function onSubmit(event) {
  if (!isUnlocked() && orderForms().includes(event.target)) holdBack(event);
}

// form.submit() fires no submit event, but it does navigate.
function onNavigate(event) {
  if (isUnlocked() || !event.formData) return;
  const actionOf = form => new URL(form.getAttribute('action') || location.href, document.baseURI).href;
  const isOrder = event.sourceElement ? orderForms().includes(event.sourceElement.form ?? event.sourceElement)
    : orderForms().some(form => actionOf(form) === event.destination.url);
  if (isOrder) holdBack(event);
}

// listen runs again before every click, since document.open() drops listeners.
function listen() {
  for (const type of ['pointerdown', 'mousedown', 'touchstart', 'pointerup', 'mouseup', 'touchend', 'click', 'dblclick', 'auxclick', 'keydown', 'keypress', 'keyup']) {
    addEventListener(type, onInput, {capture: true, passive: false});
  }
  // A form's submit event does not leave its shadow root.
  for (const tree of [window, ...shadows().roots]) tree.addEventListener('submit', onSubmit, true);
  globalThis.navigation?.addEventListener('navigate', onNavigate);
}

// aimAt returns the point at which to click an element, or why not to.
function aimAt(element, isSubmit = false) {
  listen();
  if (!isSubmit && guarded().some(button => encloses(button, element) || encloses(element, button))) return {problem: 'guarded'};
  // The guard of this document would not see where in a frame the click lands.
  if (element.matches('iframe, frame')) return {problem: 'a frame: name what to click in it, with the key frame'};
  if (closest(element, ':disabled, [aria-disabled=true]')) return {problem: 'disabled'};
  element.scrollIntoView({block: 'center', inline: 'center', behavior: 'instant'});
  for (const box of element.getClientRects()) {
    const x = box.left + box.width / 2, y = box.top + box.height / 2;
    if (isOnTop(element, x, y)) {
      [aimed, outcome] = [element, ''];
      return {x, y, text: textOf(element) || squeeze(element.getAttribute('aria-label'))};
    }
  }
  return {problem: 'covered'};
}

// aimThrough turns a point in a frame into one in the document that holds the frame.
function aimThrough(locator, inner) {
  const frame = frameOf(locator, locator.place);
  if (!(frame instanceof Element)) return {problem: 'count', count: frame};
  const box = frame.getBoundingClientRect(), style = getComputedStyle(frame), scale = box.width / frame.offsetWidth;
  const x = box.left + scale * (frame.clientLeft + parseFloat(style.paddingLeft) + inner.x);
  const y = box.top + scale * (frame.clientTop + parseFloat(style.paddingTop) + inner.y);
  return isOnTop(frame, x, y) ? {x, y} : {problem: 'covered'};
}

const aimAtOne = (found, isSubmit) => found.length === 1 ? aimAt(found[0], isSubmit) : {problem: 'count', count: found.length};

// withoutRepeatedLinks keeps the first of several links to one other page. Where a script
// decides what a click does, equal addresses prove nothing.
function withoutRepeatedLinks(found) {
  const pageOf = address => String(address).split('#')[0];
  const [first, ...others] = found.map(element => closest(element, 'a[href]')?.href);
  const leadsAway = /^https?:/.test(first) && pageOf(first) !== pageOf(location.href);
  return leadsAway && others.every(address => address === first) ? found.slice(0, 1) : found;
}

function watch(query) {
  const found = read(query, document, true);
  watched = {query, seen: JSON.stringify(found)};
  return found;
}

function arm(forPerson) {
  listen();
  lock = 'armed';
  if (forPerson) [aimed, outcome] = [null, ''];
}

// armInDialog lets a person finish in a dialog that the press opened, where the total may change.
function armInDialog() {
  watched = null;
  arm(true);
}

// lockAsChanged takes back an unused arming, as another frame has changed.
function lockAsChanged() {
  if (lock === 'armed') [lock, outcome] = ['locked', 'changed'];
}

// endClick returns what came of a click, and takes back an arming that it left unused.
function endClick() {
  aimed = null;
  if (lock === 'armed') lock = 'locked';
  if (lock === 'pressing') lock = 'spent';
  return outcome;
}

listen();
addEventListener('DOMContentLoaded', listen);
