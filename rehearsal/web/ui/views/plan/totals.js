// A shop's customers, orders and revenue: as they are, or before and after a plan.

import { stat, unseen } from "../../lib/controls.js";
import { h } from "../../lib/dom.js";
import { inCents, money, number } from "../../lib/format.js";
import { icon } from "../../lib/icons.js";
import { value } from "../../lib/text.js";

// More decimals than any currency has come from adding floats.
const rounded = (amount) => (/\.\d{9}/.test(amount) ? new Intl.NumberFormat("en-US", { useGrouping: false, maximumFractionDigits: 2, minimumFractionDigits: 2 }).format(amount) : amount);
const revenue = (totals) => new Map(totals.revenue.map(({ currency, amount }) => [currency, money(rounded(amount), totals.column)]));
const inCurrency = (currency) => currency && h("span.unit", value(currency));

function unit({ column }) {
  if (!column) return "The orders have no total";
  return h("span", "Sum of ", value(column), inCents(column) && " ÷ 100");
}

export function shopTotals(totals) {
  return h(
    "dl.stats",
    stat("Customers", number(totals.customers)),
    stat("Orders", number(totals.orders)),
    stat("Revenue", totals.revenue.length ? [...revenue(totals)].map(([currency, amount]) => h("div.shift", value(amount), inCurrency(currency))) : "–", unit(totals)),
  );
}

function shift(before, after, currency) {
  return h("div.shift", h("span.muted", value(before)), icon("arrow"), unseen(" becomes "), value(after), inCurrency(currency));
}

const exact = (totals, wanted) => totals.revenue.find(({ currency }) => currency === wanted)?.amount.replace(/(\.\d*?)0*$/, "$1").replace(/\.$/, "");

const remark = (tone, glyph, text) => h("span.tone", { class: tone }, icon(glyph), text);

export function planTotals({ before, after, checks }) {
  const part = before.whole_shop ? "" : " involved";
  const gained = after.customers - before.customers;
  const failed = checks.filter((check) => !check.passed).length;
  const [was, is] = [revenue(before), revenue(after)];
  const held = (same) => (same ? remark("good", "check", "Unchanged") : remark("bad", "alert", "Changed"));
  const currencies = [...new Set([...was.keys(), ...is.keys()])];
  const lines = currencies.map((currency) => shift(was.get(currency), is.get(currency), currency));
  return h(
    "dl.stats",
    stat(`Customers${part}`, shift(number(before.customers), number(after.customers)), gained ? `${number(Math.abs(gained))} ${gained > 0 ? "restored" : "fewer"}` : "Unchanged"),
    stat(`Orders${part}`, shift(number(before.orders), number(after.orders)), held(before.orders === after.orders)),
    lines.length ? stat(`Revenue${part}`, lines, [held(currencies.every((currency) => exact(before, currency) === exact(after, currency))), unit(before)]) : stat("Revenue", "–", unit(before)),
    stat("Checks", `${checks.length - failed} of ${checks.length}`, failed ? remark("bad", "alert", `${failed} failed`) : remark("good", "check", "All passed")),
  );
}
