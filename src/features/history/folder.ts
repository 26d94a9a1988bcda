import { randomUUID } from "node:crypto";
import { link, mkdir, open, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Writable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import { hasCode, unlessMissing } from "../../adapters/files/disk.js";
import type { RecordStorage, StoredRecord, Slot } from "./storage.js";

const headBytes = 4096;

/** A folder for each gateway, and in it a file for each record: the head, a newline, and the body. */
export class FolderStorage implements RecordStorage {
  constructor(readonly place: string) {}

  async list(key?: string): Promise<StoredRecord[]> {
    const records: StoredRecord[] = [];
    for (const folder of key ? [key] : await this.#keys()) {
      for (const { revision } of await this.#files(folder, ".record")) {
        const head = await unlessMissing(headOf(this.#file({ key: folder, revision })));
        if (head !== undefined) records.push({ key: folder, revision, head });
      }
    }
    return records;
  }

  async body(slot: Slot): Promise<Buffer> {
    const content = await readFile(this.#file(slot));
    return content.subarray(content.indexOf("\n") + 1);
  }

  async damaged(key?: string): Promise<Slot[]> {
    const damaged: Slot[] = [];
    for (const record of await this.list(key)) {
      const body = await unlessMissing(this.body(record));
      if (body && !(await passesChecksum(body))) damaged.push(record);
    }
    return damaged;
  }

  async add(record: StoredRecord, body: Buffer): Promise<boolean> {
    const draft = join(this.place, record.key, `${record.revision}.${randomUUID()}.draft`);
    await mkdir(join(this.place, record.key), { recursive: true });
    try {
      await writeFile(draft, Buffer.concat([Buffer.from(`${record.head}\n`), body]), { flush: true });
      // Unlike a rename, a link never replaces another writer's record.
      await link(draft, this.#file(record));
      return true;
    } catch (error) {
      // The writer that took the slot may also have swept the draft away.
      if (hasCode(error, "EEXIST") || hasCode(error, "ENOENT")) return false;
      throw error;
    } finally {
      await rm(draft, { force: true });
    }
  }

  remove(slot: Slot): Promise<void> {
    return rm(this.#file(slot), { force: true });
  }

  async sweep(upTo: Slot): Promise<void> {
    for (const { name, revision } of await this.#files(upTo.key, ".draft")) {
      if (revision <= upTo.revision) await rm(join(this.place, upTo.key, name), { force: true });
    }
  }

  #file({ key, revision }: Slot): string {
    return join(this.place, key, `${revision}.record`);
  }

  async #keys(): Promise<string[]> {
    const entries = (await unlessMissing(readdir(this.place, { withFileTypes: true }))) ?? [];
    return entries.filter((entry) => entry.isDirectory()).map(({ name }) => name);
  }

  async #files(key: string, suffix: string): Promise<{ name: string; revision: number }[]> {
    const names = (await unlessMissing(readdir(join(this.place, key)))) ?? [];
    return names
      .filter((name) => /^\d+\./.test(name) && name.endsWith(suffix))
      .map((name) => ({ name, revision: Number.parseInt(name, 10) }));
  }
}

async function passesChecksum(body: Buffer): Promise<boolean> {
  const discard = new Writable({ write: (_chunk, _encoding, done) => done() });
  return pipeline([body], createGunzip(), discard).then(
    () => body.length > 0,
    () => false,
  );
}

async function headOf(file: string): Promise<string> {
  const handle = await open(file);
  try {
    const { buffer, bytesRead } = await handle.read(Buffer.alloc(headBytes));
    return buffer.toString("utf8", 0, bytesRead).split("\n", 1)[0] ?? "";
  } finally {
    await handle.close();
  }
}
