// EverShop listens on every interface, and has no setting for that. Node loads
// this file first, so that a port alone means that port on 127.0.0.1.
const { Server } = require('node:net');

const { listen } = Server.prototype;

Server.prototype.listen = function listenOnLoopback(port) {
  if (arguments.length !== 1 || !Number.isInteger(port)) {
    throw new Error('EverShop now listens in another way: check that it stays on loopback');
  }
  return listen.call(this, { host: '127.0.0.1', port });
};
