// The app as `rehearsal serve` shows it.

import { mount } from "./app.js";
import { addressBar } from "./lib/places.js";

const csrf = document.querySelector("meta[name=csrf-token]").content;

async function request(path, { method, body }) {
  const headers = { "Content-Type": "application/json", "X-CSRF-Token": csrf };
  const response = await fetch(`/api${path}`, { method, headers, body: JSON.stringify(body) });
  if (!response.ok) throw new Error(`${response.status}: ${await response.text()}`);
  return response.json();
}

mount(document.body, { request, location: addressBar(), standalone: true });
