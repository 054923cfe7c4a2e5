// Requests to the server, and the sockets on which it pushes changes.

const RETRY_MS = 1000;
// The server sends something at least every 2 s.
const PATIENCE_MS = 7000;
const UNREACHABLE = "The server cannot be reached. Check that `segue web` is running, and try again.";

export const setToken = (token) => (token ? sessionStorage.setItem("token", token) : sessionStorage.removeItem("token"));
export const hasToken = () => sessionStorage.getItem("token") !== null;
// A header holds bytes, so text beyond ASCII goes as its UTF-8.
const tokenBytes = () => String.fromCharCode(...new TextEncoder().encode(sessionStorage.getItem("token") ?? ""));

// A URL cannot hold `.` or `..` as a name, so the server takes those after a tilde.
export const pathOf = (stream) => `streams/${/^\.\.?$/.test(stream) ? "~" : ""}${encodeURIComponent(stream)}`;
export const queryOf = (values) => new URLSearchParams(Object.entries(values).filter(([, value]) => value != null));

/** Resolves to the finished request. It is not `fetch`, which cannot tell an upload's progress. */
export function call(method, path, { body, responseType = "json", onProgress, timeout = 0 } = {}) {
  return new Promise((resolve, reject) => {
    const request = Object.assign(new XMLHttpRequest(), { responseType, timeout });
    request.open(method, `api/${path}`);
    if (hasToken()) request.setRequestHeader("Authorization", `Bearer ${tokenBytes().replace(/[\0\r\n]/g, "?")}`);
    if (onProgress) request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
    request.onerror = request.ontimeout = () => reject(new Error(UNREACHABLE));
    request.onload = async () => {
      const { status, response } = request;
      if (status < 400) return resolve(request);
      // A proxy's answer is not the server's JSON.
      const problem = response instanceof Blob ? await new Response(response).json().catch(() => null) : response;
      const fallback = status === 413 ? "It is too large for the proxy in front of the server." : UNREACHABLE;
      reject(Object.assign(new Error(problem?.message ?? fallback), { status }));
    };
    request.send(body);
  });
}

/** The token goes as a subprotocol, since URLs end up in logs. */
export function openSocket(path) {
  const url = new URL(`api/${path}`, location.href);
  url.protocol = url.protocol.replace("http", "ws");
  const token = [...tokenBytes()].map((byte) => byte.charCodeAt().toString(16).padStart(2, "0")).join("");
  return new WebSocket(url, hasToken() ? ["segue", `token.${token}`] : ["segue"]);
}

/** A socket that comes back by itself, also from a server that has frozen. */
export class Link {
  #socket = null;
  #timer = null;

  constructor(path, onMessage, onLost = () => {}) {
    Object.assign(this, { path, onMessage, onLost });
  }

  open() {
    this.close();
    this.#socket = openSocket(this.path());
    this.#socket.onclose = () => this.#lose();
    this.#socket.onmessage = ({ data }) => {
      this.#wait();
      this.onMessage(JSON.parse(data));
    };
    this.#wait();
  }

  close() {
    clearTimeout(this.#timer);
    if (this.#socket) Object.assign(this.#socket, { onclose: null, onmessage: null }).close();
    this.#socket = null;
  }

  #wait() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#lose(), PATIENCE_MS);
  }

  #lose() {
    this.close();
    this.#timer = setTimeout(() => this.open(), RETRY_MS);
    this.onLost();
  }
}
