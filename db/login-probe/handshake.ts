// The start of Postgres's protocol, up to the server's answer to a login. pg cannot stand in for it: a request for
// GSSAPI makes its parser throw where nothing can catch it. This code also has no password or certificate to send.
import { once } from "node:events";
import { connect, isIP, type Socket } from "node:net";
import { connect as startTls } from "node:tls";

const TIMEOUT_MS = 10_000;
const PROTOCOL_VERSION = 3 << 16;
const TLS_REQUEST = 80_877_103;

/** Nothing listens there, or TLS needs a client certificate. */
const CLOSED = /^(ECONNREFUSED|ENETUNREACH|EADDRNOTAVAIL|EAFNOSUPPORT)$|CERTIFICATE_REQUIRED$/;
/** The SQLSTATEs for a rejected login, an unknown database, no right to connect, and a closed database. */
const REFUSED = /^(28|3D|42501|55000)/;
/** Poolers have one SQLSTATE for a refusal and for being busy. */
const REFUSED_BY_POOLER =
  /no such (user|database)|user not found|authentication failed|login rejected|not allowed|SSL.* required|insecure/i;

export interface Listener {
  /** The name that TLS is told, by which some hosts choose the server. */
  host: string;
  address: string;
  port: number;
  /** The address to connect from, if not the one that the kernel picks. */
  localAddress?: string;
}

export interface Login {
  user: string;
  database: string;
  tls: boolean;
}

/** Whether the server lets this login in with no password. Throws if its answer says neither yes nor no. */
export async function isAdmitted(
  { host, address, port, localAddress }: Listener,
  login: Login,
): Promise<boolean> {
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const tcp = connect({ host: address, port, localAddress, signal }).on("error", () => {});
  let socket = tcp;
  try {
    await once(tcp, "connect");
    if (login.tls) {
      tcp.write(packet(TLS_REQUEST));
      const [answer] = (await once(tcp, "data", { signal })) as [Buffer];
      if (answer.toString("latin1") === "N") return false;
      // No secret is sent, so the server's certificate does not matter.
      socket = startTls({ socket: tcp, servername: isIP(host) ? "" : host, rejectUnauthorized: false });
    }
    socket.write(packet(PROTOCOL_VERSION, `user\0${login.user}\0database\0${login.database}\0\0`));
    return await readAnswer(socket);
  } catch (error) {
    if (CLOSED.test(String((error as NodeJS.ErrnoException).code))) return false;
    throw signal.aborted ? new Error(`${address} gave no answer in ${TIMEOUT_MS / 1000} s`) : error;
  } finally {
    socket.destroy();
  }
}

function packet(code: number, text = ""): Buffer {
  const bytes = Buffer.concat([Buffer.alloc(8), Buffer.from(text)]);
  bytes.writeInt32BE(bytes.length);
  bytes.writeInt32BE(code, 4);
  return bytes;
}

/** Each message is a type byte, a length that counts itself, and a body. */
async function readAnswer(socket: Socket): Promise<boolean> {
  let unread = Buffer.alloc(0);
  for await (const chunk of socket as AsyncIterable<Buffer>) {
    unread = Buffer.concat([unread, chunk]);
    while (unread.length > 4 && unread.length > unread.readUInt32BE(1)) {
      const end = 1 + unread.readUInt32BE(1);
      const [type, body] = [unread.toString("latin1", 0, 1), unread.subarray(5, end)];
      unread = unread.subarray(end);
      // ReadyForQuery. AuthenticationOk is not enough, since the role is looked up after it.
      if (type === "Z") return true;
      // Any other authentication message asks for a credential.
      if (type === "R" && body.readInt32BE() !== 0) return false;
      if (type !== "E") continue;
      const fields = body.toString().split("\0");
      const [code = "", message = ""] = ["C", "M"].map((tag) => fields.find((f) => f[0] === tag)?.slice(1));
      if (REFUSED.test(code) || REFUSED_BY_POOLER.test(message)) return false;
      throw new Error(message);
    }
  }
  throw new Error("the server closed the connection without an answer");
}
