// A stock OpenID provider on loopback, for oidc_provider.py. It prints its issuer. Each line of
// standard input is merged into its settings, and gets one line back.

import { createHmac, generateKeyPairSync, randomUUID, sign } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";

const FORM = `<!doctype html><link rel="icon" href="data:,"><form method="post">
  <label>Account <input name="account"></label><button>Log in</button>
  <button name="cancel" value="yes">Cancel</button></form>`;

/** `fault` is what the provider does wrong: see `forge` and `serve`. */
const settings = { clients: [], accounts: {}, fault: {} };
const newKey = (type, options) => ({
  kid: randomUUID(),
  secret: generateKeyPairSync(type, options).privateKey,
});
const newKeys = () => [newKey("rsa", { modulusLength: 2048 }), newKey("ec", { namedCurve: "P-256" })];
const foreignKey = newKey("rsa", { modulusLength: 2048 });
let keys = newKeys();
let provider;

/** The ID token with some fields changed, and signed again. */
function forge(token, { header, claims, foreign }) {
  const [head, body] = token.split(".", 2).map((part) => JSON.parse(Buffer.from(part, "base64url")));
  Object.assign(head, header);
  const signed = [head, { ...body, ...claims }]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");
  const signers = {
    none: () => Buffer.of(),
    HS256: () => createHmac("sha256", settings.clients[0].client_secret).update(signed).digest(),
    RS256: () => sign("sha256", Buffer.from(signed), (foreign ? foreignKey : keys[0]).secret),
  };
  return `${signed}.${signers[head.alg]().toString("base64url")}`;
}

async function grantAll({ oidc }) {
  const { accountId } = oidc.session;
  const grant = new provider.Grant({ accountId, clientId: oidc.client.clientId });
  grant.addOIDCScope(oidc.params.scope);
  await grant.save();
  return grant;
}

function newProvider() {
  const made = new Provider(issuer, {
    clients: settings.clients,
    jwks: { keys: keys.map(({ kid, secret }) => ({ ...secret.export({ format: "jwk" }), kid })) },
    claims: { email: ["email", "email_verified"], profile: ["name", "groups"] },
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...settings.accounts[sub] }) }),
    loadExistingGrant: grantAll,
    pkce: { required: () => true },
    cookies: { keys: ["for tests"] },
    ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
    // Its own pages would fetch a font from elsewhere.
    features: { devInteractions: { enabled: false } },
    renderError: (context, error) => (context.body = error),
  });
  made.use(async (context, next) => {
    await next();
    const { token, replies } = settings.fault;
    if (token && context.body?.id_token) {
      context.body.id_token = forge(context.body.id_token, token);
    }
    if (replies?.[context.path]) {
      context.body = { ...context.body, ...replies[context.path] };
    }
  });
  return made;
}

async function serve(request, response) {
  const { status, body, dropsAt } = settings.fault;
  if (request.url === dropsAt) {
    request.socket.destroy();
  } else if (status) {
    response.writeHead(status).end(body);
  } else if (!request.url.startsWith("/interaction/")) {
    provider.callback()(request, response);
  } else if (request.method === "GET") {
    response.writeHead(200, { "Content-Type": "text/html" }).end(FORM);
  } else {
    const form = new URLSearchParams(await text(request));
    const result = form.has("cancel")
      ? { error: "access_denied", error_description: "you cancelled" }
      : { login: { accountId: form.get("account") } };
    await provider.interactionFinished(request, response, result);
  }
}

const server = createServer(serve).listen(0, "127.0.0.1");
await once(server, "listening");
const issuer = `http://127.0.0.1:${server.address().port}`;
console.log(issuer);

for await (const line of createInterface({ input: process.stdin })) {
  const { rotate, ...changes } = JSON.parse(line);
  Object.assign(settings, changes);
  keys = rotate ? newKeys() : keys;
  provider = rotate || changes.clients ? newProvider() : provider;
  console.log("done");
}
server.closeAllConnections();
server.close();
