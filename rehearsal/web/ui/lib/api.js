// Talking to the router through whichever transport the host provides.

class Refusal extends Error {
  constructor({ code, message, cause, next_step }) {
    super(message, { cause });
    this.code = code;
    this.nextStep = next_step;
  }
}

// An integer that a JavaScript number would round travels as {"$int": "digits"}, and is a BigInt here.
function mapTree(value, convert) {
  const converted = convert(value);
  if (converted !== value || value === null || typeof value !== "object") return converted;
  if (Array.isArray(value)) return value.map((item) => mapTree(item, convert));
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, mapTree(item, convert)]));
}

const tag = (value) => (typeof value === "bigint" ? { $int: String(value) } : value);
const untag = (value) => (/^-?\d+$/.test(value?.$int) ? BigInt(value.$int) : value);

export const toWire = (value) => mapTree(value, tag);
export const fromWire = (value) => mapTree(value, untag);

// Nobody is waiting for these.
const BACKGROUND = new Set(["/overview", "/drafts", "/kata/news"]);

/** A key as JSON text: unlike `String`, it tells the number 7 from the text "7". */
export function keyId(key) {
  return typeof key === "string" ? JSON.stringify(key) : String(key);
}

export function queryString(query) {
  const pairs = Object.entries(query).flatMap(([name, value]) => [value].flat().map((item) => [name, item]));
  const text = String(new URLSearchParams(pairs.filter(([, item]) => item != null && item !== "")));
  return text && `?${text}`;
}

// Every host reports a failed request as an Error whose message ends with the response's body.
function refusalFrom(error) {
  const text = String(error?.message ?? error);
  try {
    const refusal = JSON.parse(text.slice(text.indexOf("{"))).error;
    if (refusal.message) return new Refusal(refusal);
  } catch {
    // Not our router's answer: it was never reached.
  }
  const message =
    `Rehearsal did not answer (${text.slice(0, 120)}). Check that it is running. ` +
    "Work that had begun may still have finished, so reload before you repeat it.";
  return new Refusal({ code: "unreachable", message });
}

/** `onStage` hears what slow work is doing, and null once none is left. */
export function createApi(request, onStage) {
  const stages = new Map();

  async function call(method, path, query, body) {
    const ticket = {};
    const announce = () => onStage([...stages.values()].at(-1) ?? null);
    try {
      let answer = await request(path + queryString(query), { method, body: toWire(body) });
      while (answer?.job) {
        if (!BACKGROUND.has(path)) stages.set(ticket, answer.stage ?? "Working");
        announce();
        answer = await request(`/jobs/${answer.job}`, { method: "GET" });
      }
      return fromWire(answer);
    } catch (error) {
      throw refusalFrom(error);
    } finally {
      if (stages.delete(ticket)) announce();
    }
  }

  return {
    get: (path, query = {}) => call("GET", path, query),
    post: (path, body = {}, query = {}) => call("POST", path, query, body),
  };
}
