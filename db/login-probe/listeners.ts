import { lookup } from "node:dns/promises";
import { existsSync, readFileSync, statSync } from "node:fs";
import { isIP } from "node:net";
import { networkInterfaces } from "node:os";
import type pg from "pg";
import type { Listener } from "./handshake.ts";

interface Server {
  port: number;
  listenAddresses: string;
  /** Null unless the role may read all settings. */
  socketFolders: string | null;
  /** Of this session: its process, and its client's port, which a Unix socket lacks. */
  pid: number;
  clientPort: number | null;
}

const DESCRIBE_SERVER = `select current_setting('port')::int as port,
  current_setting('listen_addresses') as "listenAddresses",
  (select setting from pg_settings where name = 'unix_socket_directories') as "socketFolders",
  pg_backend_pid() as pid, inet_client_port() as "clientPort"`;

/**
 * Where a command with this machine's network can reach the client's server: at the URL's address, and if the
 * server runs here, wherever else it listens. The sandbox hides socket files, but not abstract sockets.
 */
export async function findListeners(
  client: pg.Client,
): Promise<{ tcp: Listener[]; abstractSocket?: string }> {
  const [server] = (await client.query<Server>(DESCRIBE_SERVER)).rows as [Server];
  const named = client.host.startsWith("/") ? [] : await resolve(client.host, client.port);
  const socketNames = [...readProc("net/unix").matchAll(/^(?:\S+ +){7}(.+)$/gm)]
    .map(([, name = ""]) => name)
    .filter((name) => name.endsWith(`/.s.PGSQL.${server.port}`));
  if (!runsHere(server, client, socketNames)) return { tcp: named };

  const hosts = server.listenAddresses.split(",").flatMap((host) => expand(host.replaceAll('"', "").trim()));
  const own = (await Promise.all(hosts.map((host) => resolve(host, server.port)))).flat();
  // pg_hba.conf goes by the client's address, and a command may connect from any address of this machine.
  const fromElsewhere = expand("*")
    .filter((localAddress) => !own.some(({ address }) => address === localAddress))
    .flatMap((localAddress) => {
      const listener = own.find(({ address }) => isIP(address) === isIP(localAddress));
      return listener ? { ...listener, localAddress } : [];
    });
  const distinct = new Map([...own, ...named].map((one) => [`${one.address} ${one.port}`, one]));
  const mayHaveAbstract = server.socketFolders?.includes("@") ?? true;
  return {
    tcp: [...distinct.values(), ...fromElsewhere],
    abstractSocket: socketNames.find((name) => mayHaveAbstract && name.startsWith("@")),
  };
}

/** A local address proves nothing, as it may lead to a tunnel or a container. The kernel's socket tables do. */
function runsHere({ port, clientPort, pid }: Server, client: pg.Client, socketNames: string[]): boolean {
  if (clientPort !== null) {
    const [local, remote] = [port, clientPort].map((number) => number.toString(16).padStart(4, "0"));
    const serverEnd = new RegExp(`^ *\\d+: \\w+:${local} \\w+:${remote} `, "im");
    return serverEnd.test(readProc("net/tcp") + readProc("net/tcp6"));
  }
  if (socketNames.length > 0 && /^post(gres|master)\n/.test(readProc(`${pid}/comm`))) return true;
  // The server's processes may be hidden from this one, and its socket may have another path in its own container.
  const socket = `${client.host}/.s.PGSQL.${port}`;
  if (client.port !== port || !existsSync(socket)) return false;
  return socketNames.some((name) => !existsSync(name) || statSync(name).ino === statSync(socket).ino);
}

/** The hosts that one entry of `listen_addresses` stands for. */
function expand(host: string): string[] {
  const families = { "*": ["IPv4", "IPv6"], "0.0.0.0": ["IPv4"], "::": ["IPv6"] }[host];
  if (!families) return host ? [host] : [];
  return Object.values(networkInterfaces())
    .flatMap((addresses) => addresses ?? [])
    .filter(({ family, scopeid }) => families.includes(family) && !scopeid)
    .map(({ address }) => address);
}

async function resolve(host: string, port: number): Promise<Listener[]> {
  return (await lookup(host, { all: true })).map(({ address }) => ({ host, address, port }));
}

/** Empty for a process that is not here, and for the IPv6 table of a kernel without IPv6. */
function readProc(path: string): string {
  return existsSync(`/proc/${path}`) ? readFileSync(`/proc/${path}`, "utf8") : "";
}
