// An element's role and accessible name: what a screen reader would call it.

const elementsOfRole = {
  button: 'button, summary, input:is([type=button], [type=submit], [type=reset], [type=image])',
  link: 'a[href], area[href]',
  checkbox: 'input[type=checkbox]',
  radio: 'input[type=radio]',
  spinbutton: 'input[type=number]',
  searchbox: 'input[type=search]',
  slider: 'input[type=range]',
  listbox: 'select[multiple]',
  combobox: 'select, input[list]',
  textbox: 'textarea, input:not([type=hidden], [type=file], [type=password], [type=color])',
  option: 'option',
  heading: 'h1, h2, h3, h4, h5, h6',
  img: 'img',
  list: 'ul, ol, menu',
  listitem: 'li',
  table: 'table',
  row: 'tr',
  cell: 'td',
  rowheader: 'th[scope=row]',
  columnheader: 'th',
  dialog: 'dialog',
  form: 'form',
  group: 'fieldset, details',
  region: 'section:is([aria-label], [aria-labelledby])',
  main: 'main',
  navigation: 'nav',
  article: 'article',
  complementary: 'aside',
  banner: 'header:not(:is(article, aside, main, nav, section) *)',
  contentinfo: 'footer:not(:is(article, aside, main, nav, section) *)',
  status: 'output',
  paragraph: 'p',
  term: 'dt',
  definition: 'dd',
};

const namedByContent = ['button', 'link', 'checkbox', 'radio', 'switch', 'option', 'tab', 'menuitem', 'heading', 'row', 'cell', 'rowheader', 'columnheader'];

function roleOf(element) {
  const given = squeeze(element.getAttribute('role')).toLowerCase().split(' ')[0];
  return given || Object.keys(elementsOfRole).find(role => element.matches(elementsOfRole[role])) || '';
}

// contentOf is the text of an element, with the names of the pictures in it.
function contentOf(element, without) {
  return childrenOf(element).map(node => {
    if (node instanceof Text) return node.data;
    if (!(node instanceof Element) || node === without || node.matches('[aria-hidden=true]')) return '';
    const {display} = getComputedStyle(node), gap = display === 'contents' || display === 'inline' && !node.matches('br, img') ? '' : ' ';
    return display === 'none' ? '' : gap + (node.getAttribute('aria-label') ?? node.getAttribute('alt') ?? contentOf(node, without)) + gap;
  }).join('');
}

function nameOf(element) {
  const contents = elements => elements.filter(Boolean).map(label => contentOf(label, element)).join(' ');
  const ids = squeeze(element.getAttribute('aria-labelledby')).split(' ');
  return [
    contents(ids.map(id => element.getRootNode().getElementById(id))),
    element.getAttribute('aria-label'),
    contents([...element.labels ?? []]),
    element.matches('input:is([type=button], [type=submit], [type=reset])') ? element.value : element.getAttribute('alt'),
    contents([element.querySelector(':scope > :is(legend, caption)')]),
    namedByContent.includes(roleOf(element)) ? contentOf(element) : '',
    element.getAttribute('title'),
    element.getAttribute('placeholder'),
  ].map(squeeze).find(Boolean) ?? '';
}
