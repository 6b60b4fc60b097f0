// readState answers a query from the page's own data, so it runs in the page's
// world. It gives null for a path that is not there.
function readState(query, from = {value: window}) {
  const rows = follow(query.path, from);
  return rows && rows.map(row => query.each
    ? {each: Object.fromEntries(Object.entries(query.each).map(([name, inner]) => [name, readState(inner, row)]))}
    : {text: typeof row.value === 'object' ? JSON.stringify(row.value) : String(row.value)});
}

function follow([step, ...rest], {key, value}) {
  // A script element is a global variable by its id, and may hold the data as JSON.
  if (value instanceof HTMLScriptElement) value = JSON.parse(value.textContent);
  if (step === undefined) return [{key, value}];
  if (step === '$key') return follow(rest, {value: key});
  if (value === null || typeof value !== 'object') return null;
  if (step !== '*' && step !== '$any') {
    return value[step] === undefined || value[step] === null ? null : follow(rest, {key: step, value: value[step]});
  }
  const members = Object.entries(value).map(([key, value]) => follow(rest, {key, value}));
  // Under *, a member that lacks the path might be a row that the profile cannot read.
  if (step === '*') return members.includes(null) ? null : members.flat();
  // Several parts of a page may each have fetched the same data.
  const distinct = new Map(members.filter(Boolean).map((rows, index) => [sameness(rows) ?? index, rows]));
  return distinct.size ? [...distinct.values()].flat() : null;
}

function sameness(rows) {
  try {
    return JSON.stringify(rows.map(row => row.value));
  } catch {
    return null;
  }
}

// keysAlong follows a path as far as it goes, and returns how far and the keys that are there.
function keysAlong(path) {
  const asData = value => value instanceof HTMLScriptElement ? JSON.parse(value.textContent) : value;
  const isData = value => Array.isArray(value) || Object.prototype.toString.call(value) === '[object Object]';
  let objects = [window], depth = 0;
  for (const step of path) {
    const next = objects.flatMap(object => step === '*' || step === '$any' ? Object.values(object) : [asData(object[step])]).filter(isData);
    if (!next.length) break;
    [objects, depth] = [next, depth + 1];
  }
  const keys = objects.flatMap(object => Object.keys(object).filter(key => depth || isData(object[key])));
  return {depth, keys: [...new Set(keys)].slice(0, 40)};
}
