// The page as it is drawn: an open shadow root stands in for its host's children,
// and a slot for what was put in it.

const parentOf = node => node.assignedSlot ?? node.parentElement ?? node.parentNode?.host ?? null;

function childrenOf(node) {
  const assigned = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
  return assigned.length ? assigned : [...(node.shadowRoot ?? node).childNodes];
}

const elementsIn = node => childrenOf(node).filter(child => child instanceof Element);

function ancestorsOf(node) {
  const all = [];
  for (let outer = node; outer; outer = parentOf(outer)) all.push(outer);
  return all;
}

const closest = (element, css) => ancestorsOf(element).find(outer => outer.matches(css));
const encloses = (outer, inner) => outer.contains(inner) || shadows().roots.length > 0 && ancestorsOf(inner).includes(outer);

let knownShadows = null;

// shadows returns the open shadow roots, and the elements that are drawn with the
// help of one. The answer is kept until the page's own scripts can run again.
function shadows() {
  if (knownShadows) return knownShadows;
  const roots = [], composed = new Set();
  const visit = tree => {
    for (const element of tree.querySelectorAll('*')) {
      if (element.shadowRoot || tree !== document && element instanceof HTMLSlotElement) ancestorsOf(element).forEach(outer => composed.add(outer));
      if (!element.shadowRoot) continue;
      roots.push(element.shadowRoot);
      visit(element.shadowRoot);
    }
  };
  visit(document);
  queueMicrotask(() => { knownShadows = null; });
  knownShadows = {roots, composed};
  return knownShadows;
}

// select returns what a selector matches under root, or every element if there is
// no selector. One selector never spans the edge of a shadow root.
function select(css, root, {place, deep} = {}) {
  let found;
  try {
    found = [...root.querySelectorAll(css || (root.getRootNode() === document ? 'body *' : '*'))];
  } catch {
    throw new Error(`${place}: the browser does not accept the selector ${css}`);
  }
  if (!deep || root !== document && !shadows().composed.has(root)) return found;
  // A slot draws elements of an outer tree.
  const trees = root.getRootNode() === document ? shadows().roots : [document, ...shadows().roots];
  const drawn = trees.flatMap(tree => [...tree.querySelectorAll(css || '*')]);
  return [...new Set([...found, ...drawn.filter(element => root === document || element !== root && encloses(root, element))])];
}

// isOnTop reports whether a click at that point would reach the element.
function isOnTop(element, x, y) {
  const [top, next] = element.getRootNode().elementsFromPoint(x, y);
  // Text in a slot counts as its host's, though the element around the slot gets the click.
  return Boolean(top) && (encloses(element, top) || top === element.getRootNode().host && Boolean(next) && encloses(element, next));
}
