// A customer's columns in the order in which a person wants them, whatever order the table has.

export const ROLES = ["name", "email", "phone", "birth_date", "address"];

/** `mapping` is the [customers] part of a source's mapping. */
export const identifying = (mapping) => ROLES.flatMap((role) => mapping[role] ?? []);

/** What identifies the person comes first. The key and the secrets are left out. */
export function readable(values, mapping) {
  const hidden = [mapping.key, ...(mapping.secret ?? [])];
  return [...new Set([...identifying(mapping), ...Object.keys(values)])].filter((column) => Object.hasOwn(values, column) && !hidden.includes(column));
}
