// Finding and reading elements. These files run in a world of their own, which
// shares the page's DOM but which the page's scripts can neither see nor change.

const squeeze = text => (text ?? '').normalize().replace(/\s+/g, ' ').trim();

function isVisible(element) {
  if (getComputedStyle(element).display === 'contents') return [...element.children].some(isVisible);
  const box = element.getBoundingClientRect();
  if (!box.width || !box.height || !element.checkVisibility({visibilityProperty: true})) return false;
  // A closed dialog may be a box of zero size that clips children of normal size.
  for (let inner = element; inner.parentElement && getComputedStyle(inner).position !== 'fixed'; inner = inner.parentElement) {
    const outer = inner.parentElement;
    if (outer === document.body) break;
    const {width, height} = outer.getBoundingClientRect();
    if ((!width || !height) && getComputedStyle(outer).overflow !== 'visible') return false;
  }
  return true;
}

function textOf(element) {
  if (element.matches('input[type=submit], input[type=button]')) return squeeze(element.value);
  return squeeze(element.innerText ?? element.textContent);
}

// shownText leaves out what a closed dialog clips away, which innerText keeps.
function shownText(element) {
  const clips = inner => (!inner.offsetWidth || !inner.offsetHeight) && inner.checkVisibility() && getComputedStyle(inner).overflow !== 'visible' && textOf(inner);
  const clipping = [...element.querySelectorAll('*')].filter(inner => inner instanceof HTMLElement && clips(inner));
  const walk = node => {
    if (node instanceof Text) return node.data;
    if (!(node instanceof HTMLElement) || clipping.includes(node)) return '';
    const {display} = getComputedStyle(node), gap = display.startsWith('inline') ? '' : ' ';
    if (display === 'none') return '';
    return gap + (clipping.some(inner => node.contains(inner)) ? [...node.childNodes].map(walk).join('') : node.innerText) + gap;
  };
  return clipping.length ? squeeze(walk(element)) : textOf(element);
}

// mayHold spares a large page the layout that innerText costs.
function mayHold(element, text) {
  const content = element.textContent.normalize().toLowerCase();
  return element instanceof HTMLInputElement || [...text.toLowerCase()].every(letter => letter === ' ' || content.includes(letter));
}

const innermost = elements => elements.filter(outer => !elements.some(inner => inner !== outer && outer.contains(inner)));
const follows = (a, b) => Boolean(a.compareDocumentPosition(b) & Node.DOCUMENT_POSITION_FOLLOWING) && !a.contains(b);
const withoutColon = text => text.replace(/\s*[:：]$/, '');

// find returns what a locator finds under root. The guard asks for hidden elements too.
function find(locator, root = document, hiddenToo = false) {
  if (locator.within) {
    const {within, ...rest} = locator;
    return [...new Set(find(within, root, hiddenToo).flatMap(area => find(rest, area, hiddenToo)))];
  }
  const shown = element => hiddenToo || isVisible(element);
  const {css, ariaLabel, classPrefix, text, contains, label} = locator;
  const described = css || ariaLabel || classPrefix || text || contains;
  let found = !described ? null : select(css || 'body *', root, locator.place).filter(element =>
    (!ariaLabel || squeeze(element.getAttribute('aria-label')) === ariaLabel) &&
    (!classPrefix || [...element.classList].some(name => name.startsWith(classPrefix))) &&
    (!text || mayHold(element, text) && textOf(element) === text) &&
    (!contains || mayHold(element, contains) && textOf(element).includes(contains)) &&
    shown(element) &&
    (hiddenToo || !(text || contains) || shownText(element).includes(text || contains)));
  // Every ancestor of an element holds its text too.
  if (text || contains) found = innermost(found);
  if (!label) return found;
  const labels = innermost(select('body *', root).filter(element =>
    mayHold(element, withoutColon(label)) && withoutColon(textOf(element)) === withoutColon(label) && shown(element) && (hiddenToo || shownText(element))));
  return [...new Set(labels.flatMap(element => valuesAfter(element, found, root, shown)))];
}

function select(css, root, place) {
  try {
    return [...root.querySelectorAll(css)];
  } catch {
    throw new Error(`${place}: the browser does not accept the selector ${css}`);
  }
}

// valuesAfter looks no further than the first text after the label, so that a
// value that is missing is never replaced by a number from another row.
function valuesAfter(label, candidates, root, shown) {
  for (let from = label; from !== root && from.parentElement; from = from.parentElement) {
    const after = [...from.parentElement.children].filter(sibling => follows(from, sibling));
    const next = after.find(sibling => shown(sibling) && textOf(sibling));
    // A label's cell beside an empty one: the row ends here.
    if (!next && after.length) return [];
    if (!next) continue;
    if (!candidates) return [next];
    const cells = after.slice(after.indexOf(next));
    // A currency sign, or a note such as "(tax included)", may stand in between.
    const cell = cells.find(sibling => /\p{Nd}/u.test(textOf(sibling))) ?? next;
    return candidates.filter(candidate => cell.contains(candidate) || next.contains(candidate));
  }
  return [];
}

function valueOf(element, attribute) {
  if (attribute === 'href' && element.href) return String(element.href);
  if (attribute) return element.getAttribute(attribute);
  return element.matches('input, select, textarea') ? element.value : shownText(element);
}

// besideOf returns the text just before and just after an element.
function besideOf(element) {
  return ['previousSibling', 'nextSibling'].map(direction => {
    for (let from = element, depth = 0; from && depth < 3; from = from.parentElement, depth++) {
      for (let node = from[direction]; node; node = node[direction]) {
        const text = node instanceof Text ? squeeze(node.data) : node instanceof Element && isVisible(node) ? textOf(node) : '';
        if (text) return direction === 'nextSibling' ? text.slice(0, 8) : text.slice(-8);
      }
    }
    return '';
  });
}

function read(query, root = document) {
  const elements = query.find ? find(query.find, root, query.attribute && root !== document) : [root === document ? document.body : root];
  return elements.flatMap(element => {
    if (query.each) {
      return {each: Object.fromEntries(Object.entries(query.each).map(([name, inner]) => [name, read(inner, query.find ? element : root)]))};
    }
    const text = valueOf(element, query.attribute);
    return text === null ? [] : {text, beside: query.beside ? besideOf(element) : undefined};
  });
}

function look(marks) {
  if (document.readyState === 'loading') return null;
  const text = document.body ? textOf(document.body) : '';
  return {
    url: location.href,
    heldBack,
    dialogs: select('dialog[open], [role=dialog], [role=alertdialog], [aria-modal=true]', document).filter(isVisible).map(textOf),
    holds: marks.map(mark =>
      (!mark.title || squeeze(document.title).includes(mark.title)) &&
      (!mark.text || text.includes(mark.text) && shownText(document.body).includes(mark.text)) &&
      (!mark.element || find(mark.element).length > 0) &&
      (!mark.absent || find(mark.absent).length === 0)),
  };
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
