// Choosing a variant, an option or a quantity. Names and values come from a task,
// so they are only ever compared with what the page shows.

const controls = 'select, textarea, input, button, [role=button], [role=radio], [role=checkbox], [role=option]';

// captionOf returns the nearest text before a control, inside its area.
function captionOf(control, area, amongOthers) {
  for (let from = control; from && from !== area; from = parentOf(from)) {
    for (let node = from.previousSibling; node; node = node.previousSibling) {
      const isChoice = node instanceof Element && (node.matches(controls) || node.querySelector(controls) || amongOthers && node.control);
      if (isChoice && !amongOthers && node.type !== 'hidden') return '';
      const text = isChoice ? '' : node instanceof Text ? squeeze(node.data) : node instanceof Element && isVisible(node) ? textOf(node) : '';
      if (text && !/^[*※]$|^[(（【]?必須[)）】]?$/.test(text)) return text;
    }
  }
  return '';
}

function namesOf(control, area, amongOthers) {
  const group = closest(control, 'fieldset, [role=radiogroup], [role=group], [role=listbox]');
  const labels = amongOthers ? [] : [...control.labels].filter(label => !label.contains(control)).map(textOf);
  const shown = [
    ...labels,
    amongOthers ? '' : control.getAttribute('aria-label'),
    captionOf(control, area, amongOthers),
    group?.querySelector('legend')?.textContent,
    group?.getAttribute('aria-label'),
  ].map(squeeze).filter(Boolean);
  // A caption may add "required", or the present choice after a colon.
  const bare = shown.map(name => squeeze(name.replace(/[:：].*$/, '').replace(/[(（【]?(必須|required)[)）】]?|[*※]/gi, '')));
  return [...bare, ...shown, control.name].filter(Boolean);
}

// groupKeyOf is the same for the radio buttons or checkboxes of one question. Checkboxes
// may each have their own value at the end of their name, as in extras[36].
function groupKeyOf(control, area) {
  const {name, value, type} = control, ownPart = `[${value}]`;
  if (!name) return `caption ${captionOf(control, area, true)}`;
  if (type === 'checkbox' && name.endsWith(ownPart)) return `list ${name.slice(0, -ownPart.length)} ${captionOf(control, area, true)}`;
  return `name ${name}`;
}

// groupsIn returns the questions that an area asks. One with no choices takes free text.
function groupsIn(area) {
  const groups = new Map();
  const groupFor = (key, control, amongOthers) => {
    if (!groups.has(key)) groups.set(key, {control, names: namesOf(control, area, amongOthers), choices: amongOthers ? [] : null});
    return groups.get(key);
  };
  for (const control of area.matches(controls) ? [area] : select(controls, area, {deep: true})) {
    const disabled = control.matches(':disabled, [aria-disabled=true]');
    if (control.matches('[type=radio], [type=checkbox]')) {
      const target = [control, ...control.labels].find(isVisible);
      const labels = [...[...control.labels].map(textOf), control.getAttribute('aria-label')];
      if (target) groupFor(groupKeyOf(control, area), control, true).choices.push({target, value: control.value, labels, disabled, chosen: control.checked});
    } else if (!isVisible(control)) {
      continue;
    } else if (control.matches('select')) {
      groupFor(control, control, false).choices = [...control.options].filter(option => option.value !== '')
        .map(option => ({option, value: option.value, labels: [option.text], disabled: disabled || option.matches(':disabled')}));
    } else if (control.matches('textarea, input:not([type=submit], [type=image], [type=button], [type=reset], [type=file], [type=password])')) {
      groupFor(control, control, false);
    } else if (!(control.form && control.type !== 'button') && !closest(control, 'a[href]')) {
      // A button that sends a form, or a link, is no choice: a task must not be able to name it.
      const labels = [control.getAttribute('aria-label'), textOf(control), control.innerText?.trim().split('\n')[0]];
      const chosen = control.matches('[aria-pressed=true], [aria-checked=true], [aria-selected=true]');
      groupFor(`caption ${captionOf(control, area, true)}`, control, true).choices.push({target: control, labels, disabled, chosen});
    }
  }
  return [...groups.values()];
}

const labelOf = choice => squeeze(choice.labels.find(Boolean));
const nameOfChoice = choice => choice.value ?? labelOf(choice);

const isChosen = choice => Boolean(choice.chosen || choice.option?.selected);
const takesSeveral = control => control.matches('[type=checkbox], [role=checkbox], select[multiple]');

function setValue(control, set) {
  listen();
  outcome = '';
  // Some boxes save their text only after a key. This one has no effect of its own.
  const press = type => control.matches('select') || control.dispatchEvent(new KeyboardEvent(type, {key: 'Unidentified', bubbles: true, composed: true}));
  press('keydown');
  set();
  control.dispatchEvent(new Event('input', {bubbles: true, composed: true}));
  press('keyup');
  control.dispatchEvent(new Event('change', {bubbles: true}));
  return outcome === 'guarded' ? {problem: 'guarded'} : {done: true};
}

// choose makes a choice or takes it back, or aims at the element that does.
function choose({area, name, value, kind, never, off}) {
  const areas = find(area);
  if (areas.length !== 1) return {problem: 'count', count: areas.length};
  const forbidden = never ? search(never, document, {hiddenToo: true, everywhere: true}) : [];
  let groups = groupsIn(areas[0]).filter(group => kind !== 'quantity' || group.control.matches('select, input'));
  for (const group of groups) {
    group.choices &&= group.choices.filter(({target}) => !target || !forbidden.some(other => encloses(other, target) || encloses(target, other)));
  }
  const named = groups.filter(group => group.names.includes(squeeze(name)));
  if (kind === 'option' && !named.length) return {problem: 'name', valid: groups.map(group => group.names[0] ?? '')};
  if (named.length) groups = named;

  if (groups.length === 1 && !groups[0].choices && kind !== 'variant') {
    const {control} = groups[0];
    if (control.value === value) return {done: true};
    if (control.disabled || control.readOnly) return {problem: 'disabled'};
    const result = setValue(control, () => { control.value = value; });
    const fits = control.value === value && control.validity.valid && (control.maxLength < 0 || value.length <= control.maxLength);
    return fits ? result : {problem: 'value', valid: []};
  }

  const choices = groups.flatMap(group => group.choices ?? []);
  let matching = choices.filter(choice => choice.value === value);
  if (!matching.length) matching = choices.filter(choice => choice.labels.some(label => label && squeeze(label) === squeeze(value)));
  // A checkbox on its own, as for "I agree", is answered with yes or no.
  if (!matching.length && choices.length === 1 && takesSeveral(groups[0].control) && /^(yes|no)$/i.test(value)) {
    [matching, off] = [choices, off || /no/i.test(value)];
  }
  // An option's value is often a number that only the shop knows.
  const offered = choice => kind === 'option' && labelOf(choice) || nameOfChoice(choice);
  if (!matching.length) return {problem: 'value', valid: choices.filter(choice => !choice.disabled).map(offered)};
  if (matching.length > 1) return {problem: 'count', count: matching.length};
  const [choice] = matching;
  if (off && !isChosen(choice)) return {done: true};
  if (choice.disabled) return {problem: 'disabled'};
  if (!off && isChosen(choice)) return {done: true};
  if (choice.option) return setValue(choice.option.closest('select'), () => { choice.option.selected = !off; });
  return aimAt(choice.target);
}

// questions lists what an area asks, and how it is answered now.
function questions(area) {
  return find(area).flatMap(groupsIn).map(({control, names, choices}) => ({
    name: names[0] ?? '',
    unanswered: Boolean(control.validity?.valueMissing),
    valid: (choices ?? []).map(nameOfChoice),
    names,
    multiple: takesSeveral(control),
    required: control.matches('[required], [aria-required=true]'),
    text: choices ? null : control.value,
    choices: choices?.map(choice => ({value: nameOfChoice(choice), label: labelOf(choice), chosen: isChosen(choice), disabled: choice.disabled})),
  }));
}

// aimAtRemove finds the remove button of a cart line. Where the profile knows no
// rows, a button's row is the largest element that holds no other such button.
function aimAtRemove({rows, remove, index, count, url, title}) {
  if (rows) {
    const found = find(rows);
    return found.length === count ? aimAtOne(find(remove, found[index])) : {problem: 'count', count: 0};
  }
  const buttons = find(remove);
  if (count === 1) return aimAtOne(buttons);
  const rowOf = button => {
    let row = button;
    while (parentOf(row) && !buttons.some(other => other !== button && encloses(parentOf(row), other))) row = parentOf(row);
    return row;
  };
  if (buttons.length !== count) return {problem: 'count', count: 0};
  const linksTo = same => button => select('a[href]', rowOf(button), {deep: true}).some(link => same(link.href));
  const pathOf = address => address.replace(/\/?([?#].*)?$/, '');
  const tests = [
    linksTo(address => address === url),
    linksTo(address => pathOf(address) === pathOf(url)),
    button => title && find({text: title}, rowOf(button)).length > 0,
  ];
  return aimAtOne(tests.map(test => buttons.filter(test)).find(found => found.length) ?? []);
}
