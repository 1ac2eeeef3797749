// Requests to the server. A failure becomes an Error whose message can be shown as it is.

const UNREACHABLE = "The server does not answer. Is `trueplumb serve` still running?";
const TICKET = "trueplumb.ticket";

/** Add the ticket that the token was exchanged for, if the server has a token. */
export function signed(path) {
  const ticket = kept(() => localStorage.getItem(TICKET)) ?? signed.ticket;
  return ticket ? `${path}${path.includes("?") ? "&" : "?"}ticket=${ticket}` : path;
}

export async function signIn(token) {
  signed.ticket = (await post("api/page/token", { token })).ticket;
  kept(() => localStorage.setItem(TICKET, signed.ticket));
}

/** Use the browser's storage, which may be full or switched off. */
export function kept(use) {
  try {
    return use();
  } catch {
    return null;
  }
}

export const runPath = (run) => `api/runs/${encodeURIComponent(run)}`;
export const filePath = (run, name) => `${runPath(run)}/files/${name.split("/").map(encodeURIComponent).join("/")}`;
export const runLink = (run) => `#/runs/${encodeURIComponent(run)}`;

export async function send(path, options) {
  const response = await fetch(signed(path), options).catch(() => {
    dispatchEvent(new Event("unreachable"));
    throw new Error(UNREACHABLE);
  });
  if (response.ok) return response;
  const said = await response.json().catch(() => ({}));
  throw Object.assign(new Error(said.error ?? `The server answered with ${response.status}.`), { status: response.status });
}

export const get = async (path) => (await send(path)).json();
export const findingsOf = async (run) => (await get(filePath(run, "findings.json"))).findings;

export async function post(path, body = {}) {
  const headers = { "Content-Type": "application/json" };
  const response = await send(path, { method: "POST", headers, body: JSON.stringify(body) });
  return response.status === 204 ? null : response.json();
}

/** Fetch one of the page's own views of a run. */
export function view(run, name, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return get(`api/page/runs/${encodeURIComponent(run)}/${name}?${new URLSearchParams(given)}`);
}

/** Do one of the actions that a run's instrument has. */
export const act = (run, name, fields) => post(`api/page/runs/${encodeURIComponent(run)}/${name}`, fields);

export async function upload(file, most) {
  if (file.size > most) {
    throw new Error(`${file.name} is over the ${most / 2 ** 20} MiB that the page takes. Use the command line, which takes more.`);
  }
  await file.slice(0, 1).arrayBuffer().catch(() => {
    throw new Error(`${file.name} cannot be read. If it is a folder, drop the files in it.`);
  });
  const response = await send(`api/files?${new URLSearchParams({ name: file.name })}`, { method: "POST", body: file });
  return { id: (await response.json()).file, name: file.name };
}
