// A push service on loopback that also plays the browser: it decrypts each push, and checks its signature.
// Usage: node push_service.js PACKAGES KEY_FILE CERTIFICATE_FILE
// It prints a JSON line with its address and the browser's keys, and then one for each push.
// An endpoint may end in `?status=N`, which is then the answer.

import { createECDH, createPublicKey, randomBytes, verify } from "node:crypto";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { createRequire } from "node:module";
import { buffer } from "node:stream/consumers";

const [packages, keyFile, certificateFile] = process.argv.slice(2);
const { decrypt } = createRequire(`${packages}/`)("http_ece");

const privateKey = createECDH("prime256v1");
const keys = { p256dh: privateKey.generateKeys("base64url"), auth: randomBytes(16).toString("base64url") };

/** The claims and the signer of a VAPID header, if its signature is good. */
function readAuthorization(authorization) {
  const [, head, claims, signature, signer] = authorization.match(/^vapid t=(.+)\.(.+)\.(.+), k=(.+)$/);
  const decode = (text) => Buffer.from(text, "base64url");
  const [x, y] = [1, 33].map((start) => decode(signer).toString("base64url", start, start + 32));
  const key = createPublicKey({ format: "jwk", key: { kty: "EC", crv: "P-256", x, y } });
  const isSigned = verify(
    "sha256",
    Buffer.from(`${head}.${claims}`),
    { key, dsaEncoding: "ieee-p1363" },
    decode(signature),
  );
  if (!isSigned || JSON.parse(decode(head)).alg !== "ES256") throw new Error("the signature is wrong");
  return { claims: JSON.parse(decode(claims)), signer };
}

const server = createServer({ key: readFileSync(keyFile), cert: readFileSync(certificateFile) });
server.on("request", async (request, response) => {
  const { pathname: path, searchParams } = new URL(request.url, "https://127.0.0.1");
  const { headers } = request;
  const body = await buffer(request);
  const message = JSON.parse(decrypt(body, { version: "aes128gcm", privateKey, authSecret: keys.auth }));
  console.log(JSON.stringify({ path, headers, message, ...readAuthorization(headers.authorization) }));
  response.writeHead(Number(searchParams.get("status") ?? 201), { location: "/elsewhere" }).end();
});
server.listen(0, "127.0.0.1", () =>
  console.log(JSON.stringify({ url: `https://127.0.0.1:${server.address().port}`, keys })),
);
