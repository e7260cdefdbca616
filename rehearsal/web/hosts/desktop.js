// The page in Hermes Desktop. It reaches the router through ctx.rest and nothing else.

import { ROUTES_AREA, SIDEBAR_NAV_AREA } from "@hermes/plugin-sdk";
import { createElement, useEffect, useRef } from "react";

import { embedded } from "../ui/embed.js";
import { inMemory } from "../ui/lib/places.js";
import styles from "../ui/styles/index.css";

const path = "/rehearsal";

export default {
  id: "hermes-rehearsal",
  name: "Rehearsal",
  register(ctx) {
    const host = { request: (route, options) => ctx.rest(route, options), location: inMemory() };
    const Page = embedded({ createElement, useEffect, useRef }, styles, host);
    ctx.register({ id: "page", area: ROUTES_AREA, data: { path }, render: () => createElement(Page) });
    ctx.register({ id: "nav", area: SIDEBAR_NAV_AREA, data: { path, label: "Rehearsal", codicon: "git-merge" } });
  },
};
