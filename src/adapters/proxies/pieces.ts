import { isList, isObject, setMember, type Json } from "../../lib/json.js";
import { share } from "../../lib/share.js";

const [quote, backslash, openObject, closeObject, openList, closeList] = Buffer.from('"\\{}[]');

/** An object or list that is still arriving. */
interface Piece {
  /** How many levels down it lies. */
  readonly depth: number;
  /** Its text, with a list that holds the number of each inner piece in that piece's place. */
  readonly text: Buffer[];
  readonly inner: Json[];
}

/**
 * JSON.parse for a text that is too large to hold, or to parse in one turn of the event loop. Each object or list that
 * lies at one of `depths`, which ascend, is parsed as soon as it has arrived, and shares what it can with the one before.
 */
export async function parseInPieces(chunks: AsyncIterable<Buffer>, depths: readonly number[]): Promise<Json> {
  const outer: Piece[] = [];
  let piece: Piece = { depth: 0, text: [], inner: [] };
  const parse = (): Json => {
    const json = JSON.parse(Buffer.concat(piece.text).toString()) as Json;
    return piece.inner.length > 0 ? filled(json, (depths[outer.length] ?? 0) - piece.depth, piece.inner) : json;
  };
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
      } else if ((byte === openObject || byte === openList) && level++ === depths[outer.length]) {
        // A copy, as a view would keep the whole chunk.
        piece.text.push(Buffer.concat([chunk.subarray(from, at), Buffer.from(`[${piece.inner.length}]`)]));
        outer.push(piece);
        piece = { depth: level - 1, text: [], inner: [] };
        from = at;
      } else if ((byte === closeObject || byte === closeList) && --level === piece.depth && outer.length > 0) {
        piece.text.push(chunk.subarray(from, at + 1));
        const json = parse();
        piece = outer.pop() ?? piece;
        piece.inner.push(share(json, piece.inner.at(-1)));
        from = at + 1;
      }
    }
    piece.text.push(Buffer.from(chunk.subarray(from)));
  }
  if (outer.length > 0) throw new SyntaxError("the JSON is cut short");
  return parse();
}

function filled(node: Json, depth: number, pieces: readonly Json[]): Json {
  if (isList(node))
    return depth === 0 ? (pieces[Number(node[0])] ?? null) : node.map((item) => filled(item, depth - 1, pieces));
  if (!isObject(node)) return node;
  const members: Record<string, Json> = {};
  for (const [key, member] of Object.entries(node)) setMember(members, key, filled(member, depth - 1, pieces));
  return members;
}
