import { queryObjects } from "../git/object-queries.ts";
import type { WorkspaceConfig } from "./config.ts";

export interface TreeChange {
  status: string;
  /** A file or a folder, as bytes in latin1. */
  path: string;
}

export async function changesBetween(
  { bare, request }: WorkspaceConfig,
  from: string,
  to: string,
): Promise<TreeChange[]> {
  if (from === to) return [];
  const args = ["diff-tree", "-r", "-t", "-z", "--no-renames", "--name-status", from, to];
  const diff = (await queryObjects(bare, args, request.signal)).toString("latin1");
  return [...diff.matchAll(/([A-Z])\0([^\0]+)\0/g)].map(([, status = "", path = ""]) => ({ status, path }));
}
