// Finding and reading elements. These files run in a world of their own, which
// shares the page's DOM but which the page's scripts can neither see nor change.

const squeeze = text => (text ?? '').normalize().replace(/\s+/g, ' ').trim();

function isVisible(element) {
  if (getComputedStyle(element).display === 'contents') return elementsIn(element).some(isVisible);
  const box = element.getBoundingClientRect();
  if (!box.width || !box.height || !element.checkVisibility({visibilityProperty: true})) return false;
  // A closed dialog may be a box of zero size that clips children of normal size.
  for (let inner = element; parentOf(inner) && getComputedStyle(inner).position !== 'fixed'; inner = parentOf(inner)) {
    const outer = parentOf(inner);
    if (outer === document.body) break;
    const {width, height} = outer.getBoundingClientRect();
    if ((!width || !height) && getComputedStyle(outer).overflow !== 'visible' && getComputedStyle(outer).display !== 'contents') return false;
  }
  return true;
}

function textOf(element) {
  if (element.matches('input[type=submit], input[type=button]')) return squeeze(element.value);
  return shadows().composed.has(element) ? drawnText(element, new Map()) : squeeze(element.innerText ?? element.textContent);
}

// drawnText is innerText through shadow roots, with other text in place of some nodes.
function drawnText(element, replaced) {
  const around = new Set([...replaced.keys()].flatMap(ancestorsOf));
  const inside = node => childrenOf(node).map(walk).join('');
  const walk = node => {
    if (node instanceof Text) return replaced.get(node) ?? node.data;
    if (!(node instanceof HTMLElement)) return '';
    const {display, visibility} = getComputedStyle(node), gap = /^inline|^contents/.test(display) && !node.matches('br') ? '' : ' ';
    if (display === 'none' || visibility === 'hidden') return '';
    return gap + (replaced.get(node) ?? (around.has(node) || shadows().composed.has(node) ? inside(node) : node.innerText)) + gap;
  };
  return squeeze(inside(element));
}

const chosenText = list => squeeze([...list.selectedOptions].map(option => option.text).join(', '));

// shownText leaves out what a closed dialog clips away, which innerText keeps. It
// keeps every option of a select too, so a guard asks for just the chosen one.
function shownText(element, chosenOnly = false) {
  const clips = inner => (!inner.offsetWidth || !inner.offsetHeight) && inner.checkVisibility() && getComputedStyle(inner).overflow !== 'visible' && textOf(inner);
  const replaced = new Map();
  for (const inner of select('*', element, {deep: true})) {
    if (inner instanceof HTMLElement && clips(inner)) replaced.set(inner, '');
    else if (chosenOnly && inner.matches('select')) replaced.set(inner, ` ${chosenText(inner)} `);
  }
  return replaced.size ? drawnText(element, replaced) : textOf(element);
}

// mayHold spares a large page the layout that innerText costs.
function mayHold(element, text) {
  if (element instanceof HTMLInputElement || shadows().composed.has(element)) return true;
  const content = element.textContent.normalize().toLowerCase();
  return [...text.toLowerCase()].every(letter => letter === ' ' || content.includes(letter));
}

const innermost = elements => elements.filter(outer => !elements.some(inner => inner !== outer && encloses(outer, inner)));
const withoutColon = text => text.replace(/\s*[:：]$/, '');

// failed holds, by their place in the profile, the locators that last found no element or several.
const failed = new Map();

// find returns what a locator finds under root. Its frame has been entered already.
// With bareText, the value of a label may be a text node.
function find(locator, root = document, {hiddenToo = false, bareText = false} = {}) {
  if (locator.frame && root !== document) throw new Error(`${locator.place}: a part of a row is in the row's frame, and cannot name one`);
  const found = search(locator, root, {hiddenToo, bareText});
  if (found.length !== 1) failed.set(locator.place, {locator, root});
  return found;
}

// search goes into shadow roots for a role, and otherwise if nothing outside them
// matches. The guard asks for everything, hidden or not.
function search(locator, root, {hiddenToo = false, everywhere = false, bareText = false} = {}) {
  if (locator.within) {
    const {within, ...rest} = locator, how = {hiddenToo, everywhere};
    return [...new Set(search(within, root, how).flatMap(area => search(rest, area, {...how, bareText})))];
  }
  const outside = locator.role ? [] : matching(locator, root, {hiddenToo, bareText});
  const goesOn = locator.role || shadows().roots.length && (everywhere || !outside.length);
  return goesOn ? [...new Set([...outside, ...matching(locator, root, {hiddenToo, bareText, deep: true})])] : outside;
}

function matching(locator, root, {hiddenToo, bareText, deep = false}) {
  const shown = element => hiddenToo || isVisible(element);
  const {css, role, name, ariaLabel, classPrefix, text, contains, label, place} = locator;
  const described = css || role || ariaLabel || classPrefix || text || contains;
  // Text is looked for in shadow roots from the start, so that it is found on its own element and not on a host.
  let found = !described ? null : select(css, root, {place, deep: deep || !css && Boolean(text || contains)}).filter(element =>
    (!role || roleOf(element) === role) &&
    (!name || nameOf(element).toLowerCase() === name.toLowerCase()) &&
    (!ariaLabel || squeeze(element.getAttribute('aria-label')) === ariaLabel) &&
    (!classPrefix || [...element.classList].some(className => className.startsWith(classPrefix))) &&
    (!text || mayHold(element, text) && textOf(element) === text) &&
    (!contains || mayHold(element, contains) && textOf(element).includes(contains)) &&
    shown(element) &&
    (hiddenToo || !(text || contains) || shownText(element).includes(text || contains)));
  // Every ancestor of an element holds its text too.
  if (text || contains) found = innermost(found).filter(element => deep || element.getRootNode() === root.getRootNode());
  if (!label) return found;
  const labels = innermost(select('', root, {deep}).filter(element =>
    mayHold(element, withoutColon(label)) && withoutColon(textOf(element)) === withoutColon(label) && shown(element) && (hiddenToo || shownText(element))));
  return [...new Set(labels.flatMap(element => valuesAfter(element, found, root, shown, bareText && !found)))];
}

// valuesAfter looks no further than the first text after the label, so that a
// value that is missing is never replaced by a number from another row.
function valuesAfter(label, candidates, root, shown, bareText = false) {
  for (let from = label; from !== root && parentOf(from); from = parentOf(from)) {
    const bare = bareText && bareValueAfter(from);
    if (bare) return [bare];
    const siblings = elementsIn(parentOf(from)), after = siblings.slice(siblings.indexOf(from) + 1);
    const next = after.find(sibling => shown(sibling) && textOf(sibling));
    // A label's cell beside an empty one: the row ends here.
    if (!next && after.length) return [];
    if (!next) continue;
    if (!candidates) return [next];
    const cells = after.slice(after.indexOf(next));
    // A currency sign, or a note such as "(tax included)", may stand in between.
    const cell = cells.find(sibling => /\p{Nd}/u.test(textOf(sibling))) ?? next;
    return candidates.filter(candidate => encloses(cell, candidate) || encloses(next, candidate));
  }
  return [];
}

const endsInColon = node => /[:：]$/.test(squeeze(node.textContent));

// restOfLine returns the nodes that follow one, up to a line break or the next label.
function restOfLine(node) {
  const siblings = childrenOf(parentOf(node)), after = siblings.slice(siblings.indexOf(node) + 1);
  const end = after.findIndex(next => next instanceof Element &&
    (next.matches('br') || !/^(inline|contents|none)/.test(getComputedStyle(next).display) || isVisible(next) && endsInColon(next)));
  return end < 0 ? after : after.slice(0, end);
}

// bareValueAfter returns the text node with which a label's value begins, if no element
// holds that value, as in "<b>Total:</b> $5.00". Other text there is a note or a sign.
function bareValueAfter(label) {
  const [first, ...others] = restOfLine(label).filter(node => node instanceof Text ? squeeze(node.data) : node instanceof Element && isVisible(node));
  if (!(first instanceof Text)) return null;
  const words = squeeze(first.data).replace(/[(（][^)）]*[)）]/g, '');
  const afterColon = endsInColon(label) || /^[:：]/.test(words);
  const isValue = /\p{Nd}/u.test(words) ? afterColon || /[\p{Sc}円]/u.test(words) : afterColon && /\p{L}/u.test(words) && !others.length;
  return isValue && !endsInColon(first) ? first : null;
}

// readBareValue reads all the rest of the line, so that raised cents or a second amount
// are seen and refused.
function readBareValue(first, query) {
  const parent = parentOf(first), line = [first, ...restOfLine(first)];
  const others = childrenOf(parent).filter(node => !line.includes(node)).map(node => [node, ' ']);
  const text = drawnText(parent, new Map([...replacedIn(parent, query), ...others]));
  return {text: text.replace(/^[:：]\s*/, ''), control: false, beside: query.beside ? besideOf(first) : undefined};
}

// valueOf gives a guard what a person sees in a select: its value may stay while its text changes.
function valueOf(element, attribute, forGuard) {
  if (attribute === 'href' && element.href) return String(element.href);
  if (element.matches('select') && attribute === 'value') return element.value;
  if (attribute) return element.getAttribute(attribute);
  if (element.matches('select') && forGuard) return chosenText(element);
  return element.matches('input, select, textarea') ? element.value : shownText(element, forGuard);
}

// besideOf returns the text just before and just after an element.
function besideOf(element) {
  return ['previousSibling', 'nextSibling'].map(direction => {
    for (let from = element, depth = 0; from && depth < 3; from = parentOf(from), depth++) {
      for (let node = from[direction]; node; node = node[direction]) {
        const text = node instanceof Text ? squeeze(node.data) : node instanceof Element && isVisible(node) ? textOf(node) : '';
        if (text) return direction === 'nextSibling' ? text.slice(0, 8) : text.slice(-8);
      }
    }
    return '';
  });
}

// replacedIn returns the parts of an element that a query reads otherwise than as they are drawn.
function replacedIn(element, {attribute, amount, without}) {
  if (attribute) return new Map();
  const isRaised = part => /^\d/.test(textOf(part)) && (part.matches('sup') || /super|top/.test(getComputedStyle(part).verticalAlign));
  const raised = amount ? select('*', element).filter(isRaised) : [];
  return new Map([...raised.map(part => [part, ` ${textOf(part)}`]), ...(without ? select(without, element) : []).map(part => [part, ' '])]);
}

function read(query, root = document, forGuard = false) {
  const how = {hiddenToo: Boolean(query.attribute) && root !== document, bareText: !query.attribute && !query.each};
  const elements = query.find ? find(query.find, root, how) : [root === document ? document.body : root];
  return elements.flatMap(element => {
    if (element instanceof Text) return readBareValue(element, query);
    if (query.each) {
      return {each: Object.fromEntries(Object.entries(query.each).map(([name, inner]) => [name, read(inner, query.find ? element : root, forGuard)]))};
    }
    const replaced = replacedIn(element, query);
    const text = replaced.size ? drawnText(element, replaced) : valueOf(element, query.attribute, forGuard);
    return text === null ? [] : {text, control: element.matches('input, select, textarea, [role=combobox]'), beside: query.beside ? besideOf(element) : undefined};
  });
}

function look(marks) {
  if (document.readyState === 'loading') return null;
  if (shadows().roots.length) listen();
  const text = document.body ? textOf(document.body) : '';
  return {
    url: location.href,
    heldBack,
    buttonNames: submitButtons().flatMap(buttonNames),
    dialogs: select('dialog[open], [role=dialog], [role=alertdialog], [aria-modal=true]', document, {deep: true}).filter(isVisible).map(textOf),
    holds: marks.map(mark =>
      (!mark.title || squeeze(document.title).includes(mark.title)) &&
      (!mark.text || text.includes(mark.text) && shownText(document.body).includes(mark.text)) &&
      (!mark.element || find(mark.element).length > 0) &&
      (!mark.absent || find(mark.absent).length === 0)),
  };
}

// frameOf returns the frame that a locator finds, on behalf of the locator at a place.
function frameOf(locator, place) {
  const frames = find(locator).filter(element => element.matches('iframe, frame'));
  if (frames.length === 1) return frames[0];
  failed.set(place, {locator: {...locator, isFrame: true}, root: document});
  return frames.length;
}

// snapshot works on a copy in a document that loads nothing.
function snapshot() {
  const inert = document.implementation.createHTMLDocument();
  const copy = inert.importNode(document.documentElement, true);
  for (const input of copy.querySelectorAll('input[type=password], input[autocomplete^="cc-"], input[autocomplete=one-time-code]')) {
    input.removeAttribute('value');
  }
  // The copy is saved as UTF-8, whatever the page was served in.
  for (const meta of copy.querySelectorAll('meta[charset], meta[http-equiv=content-type i]')) meta.remove();
  const meta = inert.createElement('meta');
  meta.setAttribute('charset', 'utf-8');
  copy.querySelector('head')?.prepend(meta);
  const {scrollHeight, clientWidth} = document.documentElement;
  return {url: location.href, html: '<!DOCTYPE html>\n' + copy.outerHTML, width: clientWidth, height: scrollHeight, scrolls: scrollHeight > innerHeight};
}
