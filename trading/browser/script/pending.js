// This runs in the page's own world, ahead of its scripts. It notes the work that
// the page has put off and the network does not show: its timers, and the answers
// that it is still reading.
(() => {
  const longestTimer = 5000;
  const now = performance.now.bind(performance);
  const timers = new Map(), fired = new Set(), reading = new Set(), addressOf = new WeakMap();
  let workedAt = -Infinity;

  const wrap = (owner, name, apply) => { owner[name] = new Proxy(owner[name], {apply}); };

  for (const name of ['setTimeout', 'setInterval']) {
    wrap(window, name, (set, _, [callback, delay, ...rest]) => {
      if (typeof callback !== 'function' || delay > longestTimer) return set(callback, delay, ...rest);
      // A clock, a carousel or a poll sets the same timer again and again.
      const key = `${delay} ${Function.prototype.toString.call(callback).slice(0, 200)}`;
      const repeats = name === 'setInterval' || fired.has(key);
      const id = set(function (...args) {
        if (name === 'setTimeout') timers.delete(id);
        if (!repeats && delay > 0) workedAt = now();
        if (fired.size < 1000) fired.add(key);
        return callback.apply(this, args);
      }, delay, ...rest);
      timers.set(id, {setAt: now(), repeats});
      return id;
    });
  }
  for (const name of ['clearTimeout', 'clearInterval']) {
    wrap(window, name, (clear, _, [id]) => {
      timers.delete(Number(id));
      clear(id);
    });
  }

  function read(url, promise) {
    const answer = {url};
    reading.add(answer);
    return promise.finally(() => reading.delete(answer));
  }
  for (const name of ['json', 'text', 'blob', 'arrayBuffer', 'formData']) {
    wrap(Response.prototype, name, (method, response, args) => read(response.url, method.apply(response, args)));
  }
  const body = Object.getOwnPropertyDescriptor(Response.prototype, 'body');
  wrap(body, 'get', (get, response) => {
    const stream = get.call(response);
    if (stream && !response.headers.get('content-type')?.includes('event-stream')) addressOf.set(stream, response.url);
    return stream;
  });
  Object.defineProperty(Response.prototype, 'body', body);
  for (const name of ['pipeThrough', 'getReader']) {
    wrap(ReadableStream.prototype, name, (method, stream, args) => {
      const next = method.apply(stream, args);
      if (addressOf.has(stream)) addressOf.set(next, addressOf.get(stream));
      return next;
    });
  }
  wrap(ReadableStreamDefaultReader.prototype, 'read', (method, reader, args) => {
    const chunk = method.apply(reader, args);
    return addressOf.has(reader) ? read(addressOf.get(reader), chunk) : chunk;
  });

  Object.defineProperty(window, Symbol.for('orderonce.pending'), {value: () => {
    const once = [...timers.values()].filter(timer => !timer.repeats);
    return {
      reading: [...reading].map(answer => answer.url).concat(document.readyState === 'loading' ? location.href : []),
      timerAge: once.length ? now() - once[0].setAt : null,
      repeating: once.length < timers.size,
      justWorked: now() - workedAt < 50,
    };
  }});
})();
