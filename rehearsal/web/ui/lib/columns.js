// A customer's columns in the order in which a person wants them, whatever order the table has.

export const ROLES = ["name", "email", "phone", "birth_date", "address"];

/** `mapping` is the [customers] part of a source's mapping. */
export const identifying = (mapping) => ROLES.flatMap((role) => mapping[role] ?? []);

const attributeKey = (column) => /^[^[]+\[(.+)\]$/s.exec(column)?.[1] ?? column;

/** `usermeta[phone]` as `phone`, unless another of `columns` would be called that too. */
export function shortName(column, columns) {
  return columns.some((other) => other !== column && attributeKey(other) === attributeKey(column)) ? column : attributeKey(column);
}

/** What identifies the person comes first. The key and the secrets are left out. */
export function readable(values, mapping) {
  const hidden = [mapping.key, ...(mapping.secret ?? [])];
  return [...new Set([...identifying(mapping), ...Object.keys(values)])].filter((column) => Object.hasOwn(values, column) && !hidden.includes(column));
}
