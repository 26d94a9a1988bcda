// The least that a webhook on this stack can do: parse the review, and allow it.
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { argv } from "node:process";
import express from "express";

const [port, cert, key] = argv.slice(2);
const app = express().post("/validate", express.json({ limit: "7mb" }), ({ body }, response) => {
  response.json({ apiVersion: body.apiVersion, kind: body.kind, response: { uid: body.request.uid, allowed: true } });
});
createServer({ cert: readFileSync(cert), key: readFileSync(key) }, app).listen(Number(port), "127.0.0.1");
