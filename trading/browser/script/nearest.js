// Help for the writer of a profile: what a locator may have been meant to find.

const mostCandidates = 5;

// likeness is the share of letter pairs that two texts have in common, from 0 to 1.
function likeness(a, b) {
  const pairsOf = text => {
    const letters = [...text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '')];
    return new Set(letters.slice(1).map((letter, i) => letters[i] + letter));
  };
  const ours = pairsOf(a), theirs = pairsOf(b);
  return 2 * [...ours].filter(pair => theirs.has(pair)).length / (ours.size + theirs.size || 1);
}

// resembling returns the visible elements that are most like what a locator asks for.
function resembling(locator, root) {
  const wanted = [locator.name, locator.text, locator.contains, locator.ariaLabel, locator.label, locator.classPrefix, locator.css?.split(/[\s>]+/).at(-1)].filter(Boolean);
  const scored = select('', root, {deep: true}).map(element => {
    const role = roleOf(element), short = element.textContent.length < 200;
    const words = [element.id, ...element.classList, element.getAttribute('name'), element.getAttribute('aria-label')];
    if (short) words.push(role && nameOf(element), element.childElementCount ? '' : element.textContent);
    const best = Math.max(0, ...wanted.flatMap(want => words.filter(Boolean).map(word => likeness(want, word))));
    const sameKind = locator.isFrame ? element.matches('iframe') : Boolean(role) && role === locator.role;
    return {element, score: best + (sameKind ? 0.4 : 0)};
  });
  const best = scored.filter(({element, score}) => score >= 0.4 && isVisible(element)).sort((a, b) => b.score - a.score).map(({element}) => element);
  if (!locator.label) return best;
  return [...new Set(best.slice(0, mostCandidates).flatMap(label => valuesAfter(label, null, root, isVisible)))];
}

function pathTo(element) {
  const steps = [];
  for (let inner = element; inner; inner = inner.parentElement) {
    if (inner.id && inner !== element) return [`#${CSS.escape(inner.id)}`, ...steps].join(' > ');
    steps.unshift(`${inner.localName}:nth-child(${[...inner.parentNode.children].indexOf(inner) + 1})`);
  }
  return steps.join(' > ');
}

// locatorFor returns a locator that finds just this element, the sturdiest first.
function locatorFor(element, root) {
  const role = roleOf(element), name = nameOf(element), text = textOf(element), tag = element.localName;
  // A number may be another one tomorrow.
  const lasts = words => words && words.length <= 60 && !/\p{Nd}/u.test(words);
  const label = element.previousElementSibling && withoutColon(textOf(element.previousElementSibling));
  const plain = [
    role && lasts(name) && {role, name},
    element.id && {css: `#${CSS.escape(element.id)}`},
    element.getAttribute('name') && {css: `${tag}[name=${JSON.stringify(element.getAttribute('name'))}]`},
    lasts(text) && {text},
    lasts(label) && {label},
    ...[...element.classList].map(className => ({css: `${tag}.${CSS.escape(className)}`})),
  ].filter(Boolean);
  const area = ancestorsOf(element).slice(1).find(outer => outer.id);
  const narrowed = area ? plain.map(locator => ({...locator, within: {css: `#${CSS.escape(area.id)}`}})) : [];
  const {host} = element.getRootNode();
  const byPath = {css: pathTo(element), within: host && locatorFor(host, root)};
  return [...plain, ...narrowed, byPath].find(locator => {
    const found = search(locator, root);
    return found.length === 1 && found[0] === element;
  });
}

function asYAML(locator) {
  const keys = {role: 'role', name: 'name', css: 'css', ariaLabel: 'aria_label', classPrefix: 'class_prefix', text: 'text', contains: 'contains', label: 'label', within: 'within', frame: 'frame'};
  const written = value => typeof value === 'string' ? JSON.stringify(value) : asYAML(value);
  return `{${Object.keys(keys).filter(key => locator[key]).map(key => `${keys[key]}: ${written(locator[key])}`).join(', ')}}`;
}

// nearest lists candidates for the locator at a place of the profile, if it failed in this document.
function nearest(place) {
  if (!failed.has(place)) return [];
  const {locator, root} = failed.get(place);
  if (!root.isConnected) return [];
  const found = search(locator, root);
  return (found.length ? found : resembling(locator, root)).slice(0, mostCandidates).flatMap(element => {
    const working = locatorFor(element, root), shows = textOf(element) || nameOf(element);
    return working ? {kind: roleOf(element) || element.localName, shows, locator: asYAML({...working, frame: locator.frame})} : [];
  });
}
