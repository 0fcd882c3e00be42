// OpenCode passes each prompt and each answer to a permission request to its own HTTP server, over pooled connections.
// The server closes one after six idle seconds. A request sent at that moment is lost, and a lost answer leaves the
// turn waiting for ever (seen on 1.19.5). So idle connections stay open.
import { Server } from "node:http";

const listen = Server.prototype.listen;
Server.prototype.listen = function (...rest) {
  this.keepAliveTimeout = 0;
  return listen.apply(this, rest);
};

// Its commands must not load this.
delete process.env.BUN_INSPECT_PRELOAD;
