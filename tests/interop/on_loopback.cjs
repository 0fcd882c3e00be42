// The reference servers listen on every interface, and have no option to choose one. Naming a host in `listen` would
// make it asynchronous, which they do not expect.
const { Server } = require("node:net");
const bind = Server.prototype._listen2;
Server.prototype._listen2 = function (_address, port, _family, ...rest) {
  return bind.call(this, "127.0.0.1", port, 4, ...rest);
};
