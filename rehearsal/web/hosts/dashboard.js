// The tab in the Hermes dashboard. Its SDK adds Hermes's own authentication to each request.

import { embedded } from "../ui/embed.js";
import { addressBar } from "../ui/lib/places.js";
import styles from "../ui/styles/index.css";

const { React, fetchJSON } = window.__HERMES_PLUGIN_SDK__;

function request(path, { method, body }) {
  const headers = { "Content-Type": "application/json" };
  return fetchJSON(`/api/plugins/hermes-rehearsal${path}`, { method, headers, body: JSON.stringify(body) });
}

const host = { request, location: addressBar(), givesNoHeight: true };

window.__HERMES_PLUGINS__.register("hermes-rehearsal", embedded(React, styles, host));
