import { isList, isObject, setMember, type Json } from "../xds/json.js";
import { share } from "../xds/share.js";

const [quote, backslash, openObject, closeObject, openList, closeList] = Buffer.from('"\\{}[]');

/**
 * JSON.parse for a text that is too large to hold, or to parse in one turn of the event loop. Each object or list that
 * lies `depth` levels down is parsed as soon as it has arrived, and shares what it can with the one before it.
 */
export async function parseInPieces(chunks: AsyncIterable<Buffer>, depth: number): Promise<Json> {
  const pieces: Json[] = [];
  /** The text around the pieces, with a list that holds its number in the place of each. */
  const frame: Buffer[] = [];
  const piece: Buffer[] = [];
  let [level, inString, escaped] = [0, false, false];
  for await (const chunk of chunks) {
    let from = 0;
    for (let at = 0; at < chunk.length; at++) {
      const byte = chunk[at];
      if (inString) {
        inString = escaped || byte !== quote;
        escaped = !escaped && byte === backslash;
      } else if (byte === quote) {
        inString = true;
      } else if ((byte === openObject || byte === openList) && level++ === depth) {
        // A copy, as a view would keep the whole chunk.
        frame.push(Buffer.concat([chunk.subarray(from, at), Buffer.from(`[${pieces.length}]`)]));
        from = at;
      } else if ((byte === closeObject || byte === closeList) && --level === depth) {
        pieces.push(share(parse([...piece.splice(0), chunk.subarray(from, at + 1)]), pieces.at(-1)));
        from = at + 1;
      }
    }
    if (level > depth) piece.push(chunk.subarray(from));
    else frame.push(Buffer.from(chunk.subarray(from)));
  }
  if (level > depth) throw new SyntaxError("the JSON is cut short");
  return filled(parse(frame), depth, pieces);
}

const parse = (parts: readonly Buffer[]): Json => JSON.parse(Buffer.concat(parts).toString()) as Json;

function filled(node: Json, depth: number, pieces: readonly Json[]): Json {
  if (isList(node))
    return depth === 0 ? (pieces[Number(node[0])] ?? null) : node.map((item) => filled(item, depth - 1, pieces));
  if (!isObject(node)) return node;
  const members: Record<string, Json> = {};
  for (const [key, member] of Object.entries(node)) setMember(members, key, filled(member, depth - 1, pieces));
  return members;
}
