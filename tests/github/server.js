// A scripted GitHub that executes queries on the published schema, so that a wrong field fails.
// Usage: node server.js PACKAGES WORLD_FILE. It prints its port, and then a JSON line for each request.

import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { json } from "node:stream/consumers";

const [packages, worldFile] = process.argv.slice(2);
const { buildClientSchema, graphql, parse, visit } = createRequire(`${packages}/`)("graphql");
const published = JSON.parse(readFileSync(`${packages}/node_modules/@octokit/graphql-schema/schema.json`, "utf8"));
const schema = buildClientSchema(published.data ?? published, { assumeValid: true });

/** The pull requests that were opened through it. They are numbered from 101. */
const opened = [];

function fail(type, message) {
  throw Object.assign(new Error(message), { type });
}

/** A list that is paged as GitHub pages it. */
const connection = (all = []) =>
  function page({ first, last, after }) {
    if (!((first ?? last) <= 100)) fail("MISSING_PAGINATION_BOUNDARIES", "give a first or last of at most 100");
    const start = last ? Math.max(0, all.length - last) : Number(after ?? 0);
    const nodes = all.slice(start, start + (first ?? last));
    const end = start + nodes.length;
    return { nodes, pageInfo: { hasNextPage: end < all.length, endCursor: nodes.length > 0 ? String(end) : null } };
  };

const forbidden = () => fail("FORBIDDEN", "Resource not accessible by personal access token");

const comment = ({ by, body, canPush = false, isBot = false, association = "NONE", ...rest }) => ({
  id: `${by} ${body}`,
  body,
  url: "https://github.example/comment",
  state: "SUBMITTED",
  isMinimized: false,
  viewerDidAuthor: by === "me",
  author: { __typename: isBot ? "Bot" : "User", login: by },
  authorAssociation: association,
  authorCanPushToRepository: canPush,
  pullRequestReview: { authorCanPushToRepository: canPush },
  ...rest,
});

/** `checks` maps names to conclusions. `runs` may add a `workflow`, and the `minute` at which each started. */
function checkRuns({ checks = {}, runs = [] }) {
  const all = [...Object.entries(checks).map(([name, conclusion]) => ({ name, conclusion, minute: 0 })), ...runs];
  return all.map(({ name, conclusion = null, workflow, minute }, at) => ({
    __typename: "CheckRun",
    databaseId: at + 1,
    name,
    conclusion,
    startedAt: minute === undefined ? null : new Date(minute * 60_000).toISOString(),
    detailsUrl: `https://ci.example/${name}`,
    checkSuite: { databaseId: workflow ? at + 2 : 1, workflowRun: workflow && { workflow: { name: workflow } } },
  }));
}

/** As on GitHub, the summary counts every run, and `hides` says what a fine-grained token is refused. */
function rollup(pr) {
  if (pr.isBroken) fail("INTERNAL", "it timed out");
  if (pr.hides === "summary") forbidden();
  const runs = checkRuns(pr);
  const has = (...conclusions) => runs.some(({ conclusion }) => conclusions.includes(conclusion));
  const state = has("FAILURE", "CANCELLED") ? "FAILURE" : has(null) ? "PENDING" : "SUCCESS";
  const contexts = (given) => {
    const page = connection(runs)(given);
    return pr.hides === "runs" ? { ...page, nodes: page.nodes.map(async () => forbidden()) } : page;
  };
  return runs.length > 0 ? { state, contexts } : null;
}

function pullRequest(pr) {
  const thread = (one) => ({
    isResolved: false,
    isOutdated: false,
    path: "src/a.rs",
    line: 7,
    comments: connection([comment(one)]),
    ...one,
  });
  const reviews = (pr.reviews ?? []).map(comment);
  const written = [pr.threads, pr.reviews, pr.comments].flatMap((list) => list ?? []);
  return {
    title: `Title ${pr.number}`,
    state: "OPEN",
    updatedAt: new Date(written.length * 1000).toISOString(),
    headRefOid: "aaaaaaaa",
    mergeable: "MERGEABLE",
    headRepository: { nameWithOwner: pr.from ?? "acme/api" },
    commits: connection([{ commit: { statusCheckRollup: () => rollup(pr) } }]),
    latestOpinionatedReviews: connection(reviews.filter(({ state }) => state !== "COMMENTED")),
    reviewThreads: connection(pr.threads?.map(thread)),
    ...pr,
    reviews: (given) =>
      connection(reviews.filter(({ author }) => author.login === (given.author ?? author.login)))(given),
    comments: connection(pr.comments?.map(comment)),
  };
}

/** Every repository is `acme/api` or a fork of it. Without `permissions` in the world, the token cannot push. */
function repository(world, nameWithOwner) {
  const own = nameWithOwner === "acme/api" ? [...world.prs, ...opened].map(pullRequest) : [];
  const isListed = (pr, { headRefName, states }) => pr.branch === headRefName && (states?.includes(pr.state) ?? true);
  const branches = world.branches ?? ["main"];
  return {
    id: nameWithOwner,
    ref: ({ qualifiedName }) =>
      branches.map((name) => ({ name })).find((it) => `refs/heads/${it.name}` === qualifiedName),
    nameWithOwner,
    parent: () => (nameWithOwner === "acme/api" ? null : repository(world, "acme/api")),
    pullRequest: ({ number }) => own.find((pr) => pr.number === number) ?? fail("NOT_FOUND", "no such pull request"),
    pullRequests: (given) => connection(own.filter((pr) => isListed(pr, given)))(given),
    collaborators: ({ login }) => {
      const permission = (world.permissions ?? fail("FORBIDDEN", "Must have push access"))[login];
      return { edges: permission ? [{ permission, node: { login } }] : [] };
    },
  };
}

/** As GitHub does, it refuses a second pull request for one branch. */
function createPullRequest(world, input) {
  if (world.isReadOnly) forbidden();
  const [branch, owner = "acme"] = input.headRefName.split(":").reverse();
  const from = `${owner}/api`;
  if (opened.some((pr) => pr.branch === branch && pr.from === from))
    fail("UNPROCESSABLE", "A pull request already exists");
  opened.push({ number: 101 + opened.length, branch, from, title: input.title, isDraft: input.draft });
  return { pullRequest: pullRequest(opened.at(-1)) };
}

/** It knows only `reviewed-by:`. */
function search(world, given) {
  const login = given.query.match(/reviewed-by:(\S+)/)[1];
  const reviewed = world.prs.filter(({ reviews }) => reviews?.some(({ by }) => by === login));
  return connection(reviewed.map((pr) => ({ __typename: "PullRequest", ...pullRequest(pr) })))(given);
}

/** GitHub's documented price: the requests needed to fill every list, divided by 100. */
function points(query) {
  let requests = 0;
  const parents = [1];
  const size = (field) => field.arguments.find(({ name }) => ["first", "last"].includes(name.value))?.value.value;
  const enter = (field) => {
    if (size(field)) requests += parents.at(-1);
    parents.push(parents.at(-1) * Number(size(field) ?? 1));
  };
  visit(parse(query), { Field: { enter, leave: () => void parents.pop() } });
  return Math.max(1, Math.round(requests / 100));
}

const server = createServer(async (request, response) => {
  // Only a caller with no token asks the REST API, and the repository is private.
  if (request.method === "GET") return response.writeHead(404).end("{}");
  const { query, variables } = await json(request);
  const world = JSON.parse(readFileSync(worldFile, "utf8"));
  const size = query.match(/repository\(/g)?.length ?? 0;
  if (size > (world.timesOutAbove ?? Infinity)) {
    response.writeHead(502).end("<html>Bad Gateway</html>");
    return console.log(JSON.stringify({ points: points(query), size, faults: [] }));
  }
  const rootValue = {
    repository: ({ owner, name }) => repository(world, `${owner}/${name}`),
    search: (given) => search(world, given),
    createPullRequest: ({ input }) => createPullRequest(world, input),
  };
  const { data, errors } = await graphql({ schema, source: query, variableValues: variables, rootValue });
  const typed = errors?.map(({ message, path, originalError }) => ({ message, path, type: originalError?.type }));
  if (world.isLimited) {
    const reset = Math.round(Date.now() / 1000) + 1800;
    response.writeHead(200, { "x-ratelimit-remaining": "0", "x-ratelimit-reset": reset });
  }
  response.end(JSON.stringify(world.isLimited ? { errors: [{ type: "RATE_LIMITED" }] } : { data, errors: typed }));
  const faults = typed?.filter(({ type }) => !type) ?? [];
  console.log(JSON.stringify({ points: points(query), size, faults, input: variables?.input }));
});
server.listen(0, "127.0.0.1", () => console.log(JSON.stringify({ port: server.address().port })));
