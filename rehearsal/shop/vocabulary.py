"""What the names of tables and columns suggest. A mapping overrules every guess made here."""

import re
from functools import lru_cache

from anyascii import anyascii

from rehearsal.shop.details import OF_ROLE, Kind
from rehearsal.shop.mapping import Meaning
from rehearsal.shop.schema import Column

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_FILLER = {"tbl", "table", "t", "tb", "entity", "header", "head", "master", "dim", "fact"}

_ID = "id|ids|key|no|nr|number|ref|fk|pk|uuid|guid"
_CUSTOMERS = (
    "customer|cust|client|cliente|clienti|buyer|shopper|patron|kunde|kunden|kund|klant|klanten|klient",
    "user|account|member|contact|person|people|partner|party|guest|subscriber|donor|patient|usuario",
)
_ORDERS = (
    "(sales?|customer|web|shop)?order|ord|bestellingen|bestellung|bestellungen|auftrag|auftraege|commande|pedido|ordine|ordini|bestelling",
    "invoice|purchase|sale|booking|reservation|rechnung|rechnungen|facture|factura|vente|venta",
    "payment|transaction|rental|receipt|bill|donation|subscription",
)
_ACCESS = (
    "role|group|permission|perm|privilege|acl|grant|entitlement|capability|ability|authority|right|scope"
    "|admin|administrator|moderator|superuser|staff"
)
_DEFAULT = "default|primary|preferred|main"
_OUTSIDERS = (
    "external|ext|remote|provider|gateway|erp|crm|sso|oauth|social|stripe|paypal|braintree|adyen|mollie|klarna"
    "|square|paddle|shopify|mailchimp|hubspot|salesforce|google|apple|facebook|fb|github|telegram|discord"
)


@lru_cache(maxsize=8192)
def words(name: str) -> str:
    """Singular lower-case words, one space apart: `CustomerAddresses` is "customer address"."""
    return " ".join(_singular(word.lower()) for word in _WORD.findall(anyascii(name)))


def _singular(word: str) -> str:
    if len(word) <= 3 or word.endswith(("ss", "us", "is")) or not word.endswith("s"):
        return word
    if word.endswith("ies"):
        return word[:-3] + "y"
    return word[:-2] if word.endswith(("sses", "xes")) else word[:-1]


def has(name: str, pattern: str) -> bool:
    """Whether some run of the name's words matches."""
    return re.search(rf"\b(?:{pattern})\b", words(name)) is not None


def spells(name: str, pattern: str) -> bool:
    """Whether the whole name matches, however its words are joined."""
    return re.fullmatch(pattern, words(name).replace(" ", "")) is not None


def noun(table: str) -> str:
    """What a table's rows are: `tbl_sales_orders` holds the noun "order"."""
    kept = [word for word in words(table.rpartition(".")[2]).split() if word not in _FILLER]
    return re.sub("(?<=.{5})header$", "", kept[-1]) if kept else ""


def is_named_after(table: str, other: str) -> bool:
    """Whether a table's name is another's with more words, as `customers_info` is."""
    return words(table).startswith(f"{words(other)} ")


def singulars(word: str) -> list[str]:
    """A word, and what it would be without another language's plural ending: `kunden` may be `kunde`."""
    shorter = [word.removesuffix(ending) for ending in ("n", "en", "e", "i", "er", "ler", "lar")]
    return list(dict.fromkeys([word, *(stem for stem in shorter if len(stem) > 3)]))


def customer_rank(table: str) -> int:
    return _rank(table, _CUSTOMERS)


def order_rank(table: str) -> int:
    return _rank(table, _ORDERS)


def _rank(table: str, tiers: tuple[str, ...]) -> int:
    return next((len(tiers) - n for n, tier in enumerate(tiers) if re.fullmatch(tier, noun(table))), 0)


_OWNER = "(customer|cust|client|user|contact|member|person|buyer|account|c)?"
_GIVEN = f"{_OWNER}(first(name)?|given(name)?|forename|fname|vorname|prenom|nombre|voornaam)"
_MIDDLE = f"{_OWNER}(middle(name|initial)?|mname)"
_FAMILY = f"{_OWNER}(last(name)?|surname|family(name)?|lname|nachname|nom|apellido|achternaam|cognome)"
_WHOLE = (f"{_OWNER}(full)?(name|nm)", "(display|legal|complete)name|nome|naam|navn|namn|kundenname")


def name_columns(columns: list[Column]) -> list[str]:
    """A person's name, whole or in its parts."""
    texts = [column.name for column in columns if _textual(column)]
    parts = [name for part in (_GIVEN, _MIDDLE, _FAMILY) for name in texts if spells(name, part)]
    whole = [name for pattern in _WHOLE for name in texts if spells(name, pattern)][:1]
    if len(parts) == 1 and whole and not has(whole[0], "full|fullname|display"):
        # Beside a given name, a plain `name` is the family name.
        return parts + whole
    return parts if len(parts) > 1 else whole or parts


def is_qualified_name(name: str) -> bool:
    """Whether a column is a name with a word about its form, as `name_cached` is. A `bank_name` is another's."""
    return has(name, "^name") and detail(name) is Kind.NAME


# The first match wins. Each is searched in the name's words, so `\b` marks a whole word.
_DETAILS: tuple[tuple[Kind | None, str], ...] = (
    (Kind.BIRTH, r"^born (on|at)$"),
    (Kind.TITLE, r"^(name |customer )?(title|salutation|prefix|anrede|civilite)$"),
    (Kind.EMAIL, r"^(login|registered) e ?mail$"),
    (
        None,
        r"\b(at|on|created|updated|modified|deleted|joined|registered|signup|since|login|seen|time|timestamp"
        r"|is|has|accepts|verified|confirmed|opt|optin|consent|type|status|hash|token|ip|mac|url|avatar|notes?"
        r"|comments?|total|count|balance|credit|points|amount|spent|age|title|salutation|prefix|ext|extension"
        r"|bounced?|ok|allowed|marketing|subscribed|preferences?|promotions?|notifications?|sent|valid|wallet"
        r"|lat|latitude|lon|lng|longitude|version|fax|user ?name|dod|death|expir\w+|orders)\b",
    ),
    (Kind.OTHER, r"\b(birth ?(place|city|town|country|state)|(place|city|country) of birth|nick ?name)\b"),
    (Kind.OTHER, r"\b(mother|father|spouse|parent|emergency|referr\w+|rep|manager|agent|maiden)s?\b"),
    (
        Kind.OTHER,
        r"(e ?mail|phone|tel|mobile).*\b(id|domain|country|code)$|\b(country|area) code (phone|tel)",
    ),
    (Kind.EMAIL, r"e ?mail(?!ing)|\b(mail( ?addr(ess)?)?$|correo|courriel)"),
    (Kind.PHONE, r"phone|telefo|\b(tel|mobil\w*|cell\w*|handy|movil|celular|portable|msisdn|whatsapp)\b"),
    (Kind.BIRTH_YEAR, r"^(yob|byear)$|\b(birth|dob) ?(year|yr)|year ?(of )?birth"),
    (Kind.BIRTH_MONTH, r"^bmonth$|\b(birth|dob) ?month|month ?(of )?birth"),
    (Kind.BIRTH_DAY, r"\b(birth|dob) day|day ?of ?birth"),
    (
        Kind.BIRTH,
        r"birth(?! name)|\b(dob|born|bday|bdate|geb(urts\w*)?|geboorte\w*)\b|naissance|nac?s?cimi?ento",
    ),
    (
        Kind.ID,
        r"\b(ssn|sin|nino?|nhs|tin|itin|ein|vat|cpf|cnpj|dni|nif|bsn|pesel|aadhaar|personnummer|dl)\b|passport"
        r"|soc(ial)? ?sec|driv\w* ?licen[cs]e|\bid (no|num\w*)$|national ?(id|ins|n[ou])"
        r"|\btax ?(id|n[ou]|code)|\bid ?card|fiscal",
    ),
    (Kind.GENDER, r"\b(gender|sex[oe]?|geschlecht)\b"),
    (Kind.POSTCODE, r"\bzip|\bpost(al)? ?code|\b(postal|plz|postleitzahl|cep|pincode)$"),
    (Kind.CITY, r"\b(city|town|suburb|locality|municipality|village|ort|stadt|ville|ciudad|cidade|citta)\b"),
    (Kind.REGION, r"\b(state|province|region|county|country|district|prefecture|land|pays|pais)\b"),
    (Kind.OTHER, r"\b(id|key|uuid|guid)$"),
    (
        Kind.STREET,
        r"street|add?ress|\b(addr\w*|line ?\d|house|building|apt|apartment|unit|suite|flat|road|strasse"
        r"|hausnummer|rue|calle|direccion|endereco|indirizzo)\b",
    ),
    (Kind.COMPANY, r"\b(company|organi[sz]ation|org|business|firma?|employer|empresa|societe)\b"),
    (Kind.GENERATION, r"\b(suffix|sufx)\b"),
    (Kind.NAME, r"\bfull ?name|\bfirst and\b|\b(nombre completo|nom complet)\b"),
    (Kind.MIDDLE, r"\b(middle\w*|midl|m ?name|mi|patronym\w*)\b"),
    (Kind.GIVEN, r"\b(first|given|fore|christian|f) ?(names?|nm)\b|\b(first|given)$|vorname|prenom|voornaam"),
    (
        Kind.FAMILY,
        r"\b(last|family|sur|l) ?(names?|nm)\b|\b(last|family)$|nachname|familienname|apellido|cognome"
        r"|sobrenome|achternaam|famille",
    ),
    (Kind.NAME, r"name\b|\b(nom|nome|nombre|naam|customer|client|contact|person)$"),
)


def detail(name: str) -> Kind | None:
    """What a column's name says about who a customer is: OTHER if it does not say, and None for bookkeeping."""
    spelt = " ".join(re.findall("[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z\d])", " ", anyascii(name)).lower()))
    return next((kind for kind, pattern in _DETAILS if re.search(pattern, spelt)), Kind.OTHER)


def is_email(column: Column) -> bool:
    return detail(column.name) is Kind.EMAIL and _textual(column)


def is_phone(column: Column) -> bool:
    return detail(column.name) is Kind.PHONE and column.kind not in ("boolean", "time", "binary")


def is_birth_date(column: Column) -> bool:
    return detail(column.name) in OF_ROLE["birth_date"]


def is_address(column: Column) -> bool:
    return detail(column.name) in OF_ROLE["address"] and column.kind not in ("boolean", "time", "binary")


def is_contact_table(table: str) -> bool:
    """Whether a table is named for its customers' addresses, phones or emails."""
    return spells(table, ".*(address|addressbook|adresse|adressen|phone|phonenumber|email)")


def total_rank(column: Column) -> int:
    """How much a column looks like what an order came to. 0 is not at all."""
    name = column.name
    if column.kind in ("boolean", "time", "binary") or has(
        name, "id|item|qty|quantity|weight|count|currency"
    ):
        return 0
    part = has(name, "sub|subtotal|discount|undiscounted|shipping|refund|refunded|adjustment|excl|net|base")
    part = part or (has(name, "tax") and not has(name, "incl"))
    if has(name, "(grand|order|sub)?total(price|amount|due)?|totaal|totale"):
        if part:
            return 3
        # `adjustments_total` is the total of something else.
        alone = spells(name, "(order|amount)?(total|totaal|totale)(price|amount|due|cent)?")
        return 8 if has(name, "grand|incl|gross") else 6 + alone
    if has(name, "amount|amt|betrag|summe|montant|importe|gross"):
        return 2 if part else 5
    return int(has(name, "price|cent|value|sum|cost|revenue") and not part)


def is_money_total(column: Column) -> bool:
    """Whether a column is a sum of money, as an invoice has, and not a count such as `total_requests`."""
    money = column.kind in ("decimal", "float") or has(column.name, "amount|price|cent")
    return money and total_rank(column) >= 5


def is_currency(name: str) -> bool:
    return spells(name, "(order|billing)?(currency|ccy|curr|waehrung|wahrung|devise|moneda)(code|id|iso)?")


def is_money_held(name: str) -> bool:
    return spells(name, "(account|store|wallet|credit)?(balance|credit|wallet)(amount|cent)?")


def is_currency_of(name: str, amount: str) -> bool:
    """Whether a column is named as the currency of one amount, as `price_currency` is of `price_cents`."""
    stem = re.sub(" (cent|amount|minor)$", "", words(amount))
    return not is_id(amount) and words(name) in (f"{stem} currency", f"{stem} currency code")


def is_secret(table: str, column: Column) -> bool:
    name = column.name
    if noun(table) == "session" and spells(name, "(session)?(id|key|data|payload)"):
        return column.kind != "integer"
    if has(noun(table), "token|key|credential|secret") and spells(name, "key|value|hash|digest"):
        return True
    if column.kind == "integer" and is_plural(name):
        # A whole number called `license_keys` counts them.
        return False
    # `password_changed_at` and `has_password` are about a secret, and `last_password_hash` is one.
    about = (
        "at|on|date|time|expires?|expiry|expiration|count|type|changed?|required|enabled|id|gen|set|validity"
    )
    if re.search(rf"^(is|ha|has|id(?! token)) |\b({about})$", words(name)) or is_balance(name):
        return False
    kinds = (
        "api|private|access|refresh|session|secure|security|auth|activation|verification|confirmation|reset"
        "|recovery|backup|license|encryption|signing|mfa|2 fa|factor"
    )
    return (
        is_credential(name)
        or has(name, r"\w*secret|credential|jwt|ssn|social security|cvv|cvc|iban|credit ?card")
        or has(name, rf"(credit ?card|card|cc) ?(number|num|no)|({kinds}) ?(key|code|seed|stamp|answer)")
        or (noun(table).endswith("card") and spells(name, "number|pan"))
    )


def is_credential(name: str) -> bool:
    """Whether a column is part of what a person logs in with."""
    return is_token(name) or is_password(name)


def is_password(name: str) -> bool:
    """Whether a column is a password, or goes with one as a salt or a PIN does."""
    password = (
        r"\w*password\w*|passwd|pwd?(hash)?|pass(hash|code|phrase)?|salt|t?otp|pin"
        "|passwort|kennwort|contrasena|senha|mot de passe|wachtwoord"
    )
    return has(name, password) and not has(name, "token|reset|recovery")


def is_token(name: str) -> bool:
    token = has(name, r"\w*token") and not name.lower().endswith("tokens") and not is_balance(name)
    return token or (has(name, "reset|recovery") and has(name, r"\w*password\w*|passwd|pwd?|pin"))


def is_time(name: str) -> bool:
    return has(name, "(at|on|date|time|timestamp|ts|since|until)$|^date")


def is_username(name: str) -> bool:
    return spells(name, "user(name|login)|login(name)?")


_RECORD = "(row|record|account|user|customer)?(date|dt|time|last)?"
_MOMENT = "(at|on|date|time|ts|utc|gmt)*"


def is_creation(name: str) -> bool:
    """Whether a name says when its row was made, or its customer joined."""
    made = "created?|creation|inserted|placed|registered|registration|joined|join|signup|signedup|added|add"
    return spells(name, f"{_RECORD}({made}){_MOMENT}|(member|customer|client)since|ctime")


def is_modification(name: str) -> bool:
    """Whether a name says when its row last changed, or its customer was last seen."""
    changed = "updated?|write|modified|modification|changed|edited|upd|synced|imported"
    seen = "(date)?(last|current|latest)(seen|visit|active|activity|access).*"
    return spells(name, f"{_RECORD}({changed}){_MOMENT}|timestamp|mtime|{seen}")


def is_last_login(name: str) -> bool:
    return spells(name, "(date)?(last|current|latest)(login|logon|signin|loggedin).*")


def is_visit(name: str) -> bool:
    """Whether a name says when a customer last came, if its values are times. Otherwise `login` is a username."""
    return spells(name, f"(login|logon|signin|access|accessed|seen|visited){_MOMENT}")


def is_row_trace(name: str) -> bool:
    """Whether a name says that the application keeps the value for itself: a version, a UUID or an address."""
    return spells(name, "(row|lock)version|(row)?[ug]uid|(last|current|latest)(login|logon|signin)?ip.*")


def is_actor(name: str) -> bool:
    """Whether a column says who acted on a row, as `created_by` does, and not whose row it is."""
    return has(name, "by") or spells(name, "(created?|write|updated?|modified|modify)(uid|user|userid)")


def is_origin(name: str) -> bool:
    """Whether a column says who or what brought something about, as `created_by`, `source` and `reason` do."""
    return is_actor(name) or has(name, "author|creator|source|origin|channel|via|reason")


def is_history(name: str) -> bool:
    """Whether a column says when or by whom its row was made or changed, and nothing of what the row holds."""
    return is_creation(name) or is_modification(name) or is_actor(name)


def is_deletion(name: str) -> bool:
    return spells(name, "(is|date)?(soft)?(deleted|removed|discarded|trashed)(at|on|date|flag)?")


def is_closure(name: str) -> bool:
    """Whether a flag or a date with this name closes an account when it is set."""
    closed = "disabled|deactivated|inactive|archived|banned|blocked|suspended|closed|locked|anonymi[sz]ed"
    return is_deletion(name) or spells(name, f"(is|date|account)?({closed})(at|on|date|until|flag)?")


def mentions_closure(name: str) -> bool:
    """Whether a column, such as `blocked_reason` or `merged_into_id`, is likely to be set only for a closed account."""
    return any(is_closure(word) or word == "merged" for word in words(name).split())


def is_opening(name: str) -> bool:
    """Whether a flag with this name closes an account when it is off."""
    return spells(name, "(is)?(active|enabled)(bool|flag)?")


def is_status(name: str) -> bool:
    return spells(name, "(user|customer|account)?(status|state)")


def is_closed_status(text: str) -> bool:
    """Whether a status, such as "banned", says that an account is closed."""
    return is_closure(text) or spells(text, "cancell?ed|terminated|merged|expired")


def is_harmless_event(name: str) -> bool:
    """Whether a date or a flag with this name says nothing about whether the account is in use."""
    return has(
        name, "verified|confirmed|sent|last|first|accepted|consent|optin|subscribed|newsletter|vip|expires?"
    )


def is_login_sign(name: str) -> bool:
    return spells(name, "(ha|has)(account|login)")


def is_guest_flag(name: str) -> bool:
    return spells(name, "(is)?guest")


def mentions_guest(name: str) -> bool:
    return has(name, "guest|anonymous")


_BUYERS = (
    "customer|cust|client|user|buyer|guest|contact",
    "billing|bill|invoice",
    "",
    "payment",
    "shipping|ship|delivery",
)


def buyers_part(name: str) -> tuple[int, str] | None:
    """For an order's column, how surely it is the buyer's, 0 being best, and what it holds: `billing_city` a "city"."""
    found = (
        (rank, re.fullmatch(f"(?:{whose})(?: to)? (.+)", words(name)))
        for rank, whose in enumerate(_BUYERS)
        if whose
    )
    if prefixed := next(((rank, match[1]) for rank, match in found if match), None):
        return prefixed
    return (
        None if has(name, "recipient|gift|store|shop|seller|vendor|ip") else (_BUYERS.index(""), words(name))
    )


def is_buyers_email(name: str) -> bool:
    return spells(name, f"(order|{_BUYERS[0]}|{_BUYERS[1]})?e?mail(address|addr)?")


def is_street_or_town(column: Column) -> bool:
    named = detail(column.name) in (Kind.STREET, Kind.POSTCODE, Kind.CITY)
    return named and is_address(column) and not has(column.name, "format|index|field")


def describes_buyer(table: str) -> bool:
    """Whether a table beside the orders is named for their addresses, or for those who placed them."""
    return is_contact_table(table) or spells(noun(table), "contact|buyer|guest")


def is_tenant(name: str) -> bool:
    place = "tenant|store|shop|site|website|(sales)?channel|storefront|mandant"
    return spells(name, f"(id|bound)?({place})(id|code|key)?")


def is_assertion(name: str) -> bool:
    """Whether a name says yes or no, as `has_orders` does, whatever follows its verb."""
    return has(name, "^(is|ha|has|can|allow|accept|want|show)")


def is_flag(name: str) -> bool:
    return is_assertion(name) or has(
        name,
        "flag|ok|active|enabled|newsletter|optin|opt|consent|vip"
        "|marketing|exempt|taxable|private|public|safe|default|primary"
        "|verified|confirmed|approved|activated|(un)?subscribed|(term|policy) accepted",
    )


def is_participle(name: str) -> bool:
    """Whether a name ends as `featured` does, which is a flag, or as `coupons_redeemed` does, which is a count."""
    return has(name, "[a-z]{4,}ed$")


def is_plural(name: str) -> bool:
    """Whether a name ends in a plural, as a count such as `gift_codes` does."""
    last = "".join(_WORD.findall(name)[-1:]).lower()
    return _singular(last) != last


def is_id(name: str) -> bool:
    """Whether a name says that its column holds the key or the code of something."""
    return has(name, "^(id|fk)|(id|fk|key|no|number|code|ref)$") or spells(name, "[a-z]{3,}(?<!pa)id")


def is_bare_id(name: str) -> bool:
    """Whether a name says only that its value is a key, and not of what."""
    return spells(name, _ID)


def is_own_number(name: str) -> bool:
    """Whether a name says only that its value numbers the row, as an invoice's `number` does."""
    return spells(name, "number|num|no|nr")


def is_initial_id(name: str) -> bool:
    """Whether a name is a person's initial and "id", as `uid` and `cid` are."""
    return spells(name, "[uc]id")


def is_parent(name: str) -> bool:
    return spells(name, "(id)?parent(id)?")


def is_path(name: str) -> bool:
    """Whether a column may hold the keys of a row's ancestors."""
    return has(name, "(path|ancestry|ancestor)$")


def id_stem(name: str) -> str | None:
    """What a name calls the thing whose key it holds: "bill to customer" for `bill_to_customer_ids`."""
    found = re.fullmatch(
        rf"(?:id|fk) (.+)|(.+?) (?:{_ID})|(.{{3,}})(?<!pa)ids?|(.{{2,}})nr|id([^e].{{3,}})", words(name)
    )
    return found and found[found.lastindex or 0]


def share_a_stem(first: str, second: str) -> bool:
    return words(first).split()[:1] == words(second).split()[:1]


def is_number(table: str, name: str) -> bool:
    """Whether a name says that its number counts, measures or codes something, and so is no key."""
    if id_stem(name) or is_actor(name):
        return is_code(id_stem(name) or "") or is_tenant(name)
    measured = has(
        name, "age|size|weight|width|height|length|step|order|sequence|seq|depth|duration|index|page|stock"
    )
    coded = is_flag(name) or is_participle(name) or is_code(name)
    return measured or coded or is_amount(table, name) or not is_additive(name)


def is_staff_table(table: str) -> bool:
    return has(table, "admin|administrator|staff|employee|backend|operator")


def is_derived_table(table: str) -> bool:
    """Whether a table is named as a report on other tables, or a copy of them."""
    return has(noun(table), "lookup|stat|statistic|report|summary|cache|index|grid|log|history|aggregated")


def is_code(name: str) -> bool:
    """Whether a small number with this name picks one of several options."""
    return has(name, "(status|state|type|kind|gender|sex|lang|language|locale|country|mode|format|version)$")


def is_year(name: str) -> bool:
    return has(name, "year|yob") and not name.lower().endswith("years")


def is_balance(name: str) -> bool:
    named = has(
        name,
        r"\w*balance|bal|(store)?credit|(loyalty|reward|bonus)?(point|pts)|reward|bonus|wallet|coin|mile|cashback"
        "|deposit|debt|fund|prepaid|owed|outstanding|amount due|gift ?card (amount|value)"
        "|saldo|solde|guthaben|punkte|punto|punti|ponto|credito",
    )
    about = "id|limit|score|rating|number|rate|at|date|type|is|ha|has|status|code|level|tier|currency|token"
    return named and not has(name, about) and not spells(name, ".*creditcard")


def is_amount(table: str, name: str) -> bool:
    """Whether two equal numbers here are together twice as much."""
    if re.match("times(?!tamp|lot)", name.lower()):
        return True
    counted = has(name, "^num|count|total|counter|visit|hit|spent|qty|quantity|remaining|left$")
    counted = counted or re.search("(units|tokens|stamps|views)$", name.lower()) is not None
    held = is_balance(name) or is_balance(noun(table)) or has(table, "voucher$|gift ?(card|certificate)$")
    # Two equal prices say the same thing.
    sized = has(name, "amount|amt") and not has(table, "price|pricing|rate|discount|limit|tax|fee")
    return (counted or held or sized) and is_additive(name) and not has(name, "per")


def is_additive(name: str) -> bool:
    """Whether adding two of this number could mean anything."""
    return is_balance(name) or not has(
        name,
        "id|is|ha|has|at|on|date|time|year|month|day|score|rating|star|status|state|type|kind|price|rate|level"
        "|rank|position|priority|sort|lat|latitude|lon|lng|longitude|version|percent|pct|avg|average|max|min"
        "|limit|zip|postcode|code|phone|default|primary|active|enabled|flag|last|first|created|updated",
    )


def is_default_flag(column: Column) -> bool:
    flag = column.kind == "boolean" or has(column.name, "is|flag")
    alone = spells(column.name, f"(is)?({_DEFAULT})(billing|shipping)?")
    return alone or (flag and mentions_default(column.name))


def mentions_default(name: str) -> bool:
    return has(name, _DEFAULT)


def is_kind(name: str) -> bool:
    """Whether a column sorts a table's rows into kinds, such as billing and shipping addresses."""
    return has(name, "(type|kind|purpose|usage|category|role)( id)?$")


def is_staff_flag(name: str) -> bool:
    return spells(name, "(is)?(site|super)?(staff|superuser|admin|administrator|moderator|employee)")


def is_role(name: str) -> bool:
    role = "role|group|permission|privilege|accesslevel"
    return spells(name, f"(id)?(user|customer|account|default)?({role})(id|name|code|mask)?")


def is_rank(name: str) -> bool:
    """A column that is a role only when it holds a title such as "admin"."""
    return spells(name, "(user|customer|account|member)?(type|kind|level|rank|class)")


def is_title(text: str) -> bool:
    return has(text, "(super|sys)?admin|administrator|staff|superuser|manager|moderator|root")


def is_administrator(text: str) -> bool:
    """Whether a value is the title of an administrator and nothing more, in any language that borrows the word."""
    title = r"(role|shop|site|super|sys|system)?[ _-]?(admins?|amm?inistrat\w+|administra\w+)|super[ _-]?user"
    return re.fullmatch(title, text.strip(), re.IGNORECASE) is not None


def is_attribute_key(name: str) -> bool:
    """Whether a column is named as the key of a key/value table."""
    kinds = "meta|attribute|attr|option|setting|pref|preference|property|prop|field|param|config"
    return spells(name, f"({kinds})?(key|name)|({kinds})(code)?|k")


def is_attribute_value(name: str) -> bool:
    return has(name, "(value|val|v)$")


@lru_cache(maxsize=1024)
def attribute_columns(names: tuple[str, ...]) -> tuple[str, str] | None:
    """The columns of a table that are named as a key and as its value, if it has one of each."""
    keys, held = list(filter(is_attribute_key, names)), list(filter(is_attribute_value, names))
    return (keys[0], held[0]) if len(keys) == len(held) == 1 else None


@lru_cache(maxsize=8192)
def is_secret_attribute(key: str) -> bool:
    """Whether a key of a key/value table is named for a secret, or for a list of them as `session_tokens` is."""
    return is_secret("", Column(key, "", "text")) or is_access_token(key) or is_credential_table(key)


@lru_cache(maxsize=8192)
def attribute_meaning(key: str) -> Meaning | None:
    """What a key of a key/value table suggests, if that calls for more care than any value gets."""
    if is_staff_flag(key):
        return "staff"
    if is_role(key) or has(key, "(role|capability|permission|privilege|acl|(user|access) level)$"):
        return "role"
    if mentions_closure(key):
        return "state"
    return "amount" if is_amount("", key) else None


def is_access_table(table: str) -> bool:
    """`user_roles`, `roles_users` and `group_members` are; `group_messages` is not."""
    joins = f"{_CUSTOMERS[0]}|{_CUSTOMERS[1]}|membership|assignment|link|map|mapping|xref"
    return bool(
        re.fullmatch(_ACCESS, noun(table))
        or has(table, "user claim")
        or (has(table, _ACCESS) and re.fullmatch(joins, noun(table)))
    )


def is_credential_table(table: str) -> bool:
    """Whether a table is named for sessions, tokens, reset codes or remembered devices."""
    kinds = (
        "session|token|recovery|reset|remember|remembered|oauth|credential|passkey|webauthn|otp|mfa|2 fa|factor"
        "|api key|apikey|trusted device|authorize|magic link|persistent login"
    )
    return has(table.rpartition(".")[2], kinds) and not is_belonging_table(table)


def is_identity_table(table: str) -> bool:
    """Whether a table is named for the identities that people sign in with, such as `social_accounts`."""
    kinds = "social ?(account|login|auth)|identity|auth ?map|authentication|openid|sso|(external|user) login"
    return has(table.rpartition(".")[2], kinds) and not is_derived_table(table)


def is_identity_provider(name: str) -> bool:
    return has(name, "provider|issuer|strategy|module")


def is_belonging_table(table: str) -> bool:
    """Whether a table is named for things that a customer owns, whose tokens open only those things."""
    return has(
        table.rpartition(".")[2],
        "wish ?list|cart|basket|quote|payment|card|voucher|coupon|discount|promo|subscription",
    )


def is_access_token(name: str) -> bool:
    """Whether a column's name says that its value lets someone in, whatever else its table holds."""
    return has(name, "(access|refresh|api|auth|session|login|remember|reset) ?(token|key)|secret$")


def is_share_token(name: str) -> bool:
    """Whether a token's name says that it opens one thing, as `wishlist_token` does, and not the account."""
    return has(name, "share|sharing|public|unsubscribe|invite|referral") or is_belonging_table(name)


def is_expiry(name: str) -> bool:
    return has(name, "expires?|expiry|expiration|expired|valid until|valid to|not after|ttl|lifetime")


def is_digest(name: str) -> bool:
    """Whether a column would hold the secret itself, in a table of logins or of credentials."""
    return has(name, "(hash|digest|code|key|secret|nonce|selector|validator|series|payload)$")


def is_client_trace(name: str) -> bool:
    return has(name, "ip|agent|browser|device")


def is_link_table(table: str) -> bool:
    return has(table, "link|friend|friendship|relation|relationship|follow|follower|referral|connection")


def is_telling_key(name: str) -> bool:
    """Whether a key is a number that people or another system know, such as `member_no` or `stripe_id`."""
    return has(name, f"no|number|code|{_OUTSIDERS}")


def is_surrogate(table: str, key: Column) -> bool:
    """`id` and `addr_id` only name a row of `addresses`. `member_no` and `stripe_id` say something."""
    ids = "id|uuid|guid|pk|oid|rowid"
    stem = re.sub(rf"\b({ids})\b", "", words(key.name)).split()
    if is_telling_key(key.name):
        return False
    if key.kind == "integer":
        return has(key.name, f"{ids}|key|seq") or len(key.name) < 3
    own = not stem or noun(table).startswith(stem[-1]) or is_generic(stem[-1])
    return has(key.name, ids) and own and (key.type == "uuid" or not has(table, f"card|{_OUTSIDERS}"))


def is_generic(word: str) -> bool:
    """A noun that many tables' rows go by."""
    return word in ("entity", "row", "record", "entry", "item", "line", "link", "value", "detail", "data")


def _textual(column: Column) -> bool:
    return column.kind in ("text", "any", "other")
