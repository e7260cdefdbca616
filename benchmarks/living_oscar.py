"""A merge and a claim in a real django-oscar shop, judged by what its own pages show afterwards.

    make oscar

Anna buys as a guest, and then registers twice and buys with each account. Every step goes through the shop's forms,
with Django's test client as the browser and a temporary SQLite file as the database. Exits with 1 if anything is wrong.
"""

import re
import sys
import tempfile
from decimal import Decimal
from pathlib import Path

import django
import oscar
import oscar.defaults
from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.test import Client
from django.urls import include, path, reverse

from rehearsal import Workspace
from rehearsal.models import Plan

HOME, WORK, BOB = "anna@example.com", "anna.k@work.example.com", "bob@example.org"
ANNA = {
    "first_name": "Anna",
    "last_name": "Kowalski",
    "line1": "12 Elm Street",
    "phone_number": "+442079460101",
}
ANSWERS = {"identity": "same", "value": "keep", "collision": "sum"}

urlpatterns = []


def install(database: Path) -> None:
    """Set the shop up as its own tutorial does."""
    processors = [
        "django.template.context_processors.request",
        "django.contrib.auth.context_processors.auth",
        "django.contrib.messages.context_processors.messages",
        "oscar.apps.checkout.context_processors.checkout",
        "oscar.core.context_processors.metadata",
    ]
    defaults = {name: value for name, value in vars(oscar.defaults).items() if name.startswith("OSCAR_")}
    settings.configure(
        **defaults | {"OSCAR_ALLOW_ANON_CHECKOUT": True},
        ALLOWED_HOSTS=["testserver"],
        AUTHENTICATION_BACKENDS=["oscar.apps.customer.auth_backends.EmailBackend"],
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": database}},
        EMAIL_BACKEND="django.core.mail.backends.locmem.EmailBackend",
        HAYSTACK_CONNECTIONS={"default": {"ENGINE": "haystack.backends.simple_backend.SimpleEngine"}},
        INSTALLED_APPS=[*oscar.INSTALLED_APPS, "sorl.thumbnail"],
        LOGGING={"version": 1, "loggers": {"django.request": {"level": "ERROR"}}},
        MEDIA_ROOT=database.parent,
        MIDDLEWARE=[
            "django.contrib.sessions.middleware.SessionMiddleware",
            "django.contrib.auth.middleware.AuthenticationMiddleware",
            "django.contrib.messages.middleware.MessageMiddleware",
            "oscar.apps.basket.middleware.BasketMiddleware",
        ],
        ROOT_URLCONF=__name__,
        SECRET_KEY="only for this run",
        SITE_ID=1,
        STATIC_URL="/static/",
        TEMPLATES=[
            {
                "BACKEND": "django.template.backends.django.DjangoTemplates",
                "APP_DIRS": True,
                "OPTIONS": {"context_processors": processors},
            }
        ],
    )
    django.setup()
    urlpatterns.append(path("", include(apps.get_app_config("oscar").urls[0])))
    call_command("migrate", verbosity=0)
    rows("address.Country").create(
        iso_3166_1_a2="GB", printable_name="United Kingdom", is_shipping_country=True
    )


def rows(model: str):
    return apps.get_model(model).objects


def product(title: str) -> int:
    from oscar.test.factories import create_product

    return create_product(title=title, price=Decimal("12.50"), num_in_stock=50).pk


class Browser(Client):
    def send(self, page: str, fields: dict[str, object], **arguments: object):
        return self.post(reverse(page, kwargs=arguments), fields)

    def text(self, page: str) -> str:
        return self.get(reverse(page), follow=True).content.decode()

    def register(self, email: str, first_name: str, last_name: str) -> "Browser":
        fields = {"email": email, "password1": _password(email), "password2": _password(email)}
        self.send("customer:register", fields)
        self.send(
            "customer:profile-update", {"email": email, "first_name": first_name, "last_name": last_name}
        )
        return self

    def log_in(self, email: str) -> "Browser":
        self.send(
            "customer:login", {"login-username": email, "login-password": _password(email), "login_submit": 1}
        )
        return self

    def is_logged_in(self) -> bool:
        return self.get(reverse("customer:profile-view")).status_code == 200

    def add(self, item: int) -> None:
        self.send("basket:add", {"quantity": 1}, pk=item)

    def save_for_later(self, item: int) -> None:
        self.add(item)
        line = rows("basket.Line").filter(product=item).latest("pk")
        fields = {
            "TOTAL_FORMS": 1,
            "INITIAL_FORMS": 1,
            "0-id": line.pk,
            "0-quantity": 1,
            "0-save_for_later": "on",
        }
        self.send("basket:summary", {f"form-{name}": value for name, value in fields.items()})

    def buy(self, item: int, address: dict[str, str], guest: str = "") -> str:
        """Check out, and return the order's number."""
        self.add(item)
        if guest:
            self.send("checkout:index", {"username": guest, "options": "anonymous"})
        self.send("checkout:shipping-address", {**address, "line4": "London", "postcode": "N1 9GU"})
        self.text("checkout:shipping-method")
        self.send("checkout:preview", {"action": "place_order"})
        return rows("order.Order").get(pk=self.session["checkout_order_id"]).number

    def history(self) -> set[str]:
        return set(re.findall(r'/accounts/orders/(\d+)/"', self.text("customer:order-list")))

    def can_open(self, number: str) -> bool:
        return self.get(reverse("customer:order", kwargs={"order_number": number})).status_code == 200


def _password(email: str) -> str:
    return f"the password of {email}"


def apply(workspace: Workspace, plan: Plan) -> Plan:
    while plan.status == "needs_review":
        for conflict in plan.conflicts:
            print(f"     ? {conflict.message} -> {ANSWERS[conflict.kind]}")
        answers = {conflict.id: ANSWERS[conflict.kind] for conflict in plan.conflicts}
        plan = workspace.resolve(plan.id, answers, by="benchmark", reason="one person")
    workspace.apply(plan.id, digest=plan.digest, by="benchmark")
    return plan


def story(workspace: Workspace, database: Path):
    """Each thing that must hold, in words and as a truth value."""
    tea, jam, oil, salt, rice = map(product, ("Green tea", "Plum jam", "Olive oil", "Sea salt", "Wild rice"))
    as_guest = Browser().buy(tea, ANNA, guest=HOME)
    home, work = (Browser().register(email, "Anna", "Kowalski") for email in (HOME, WORK))
    bob = Browser().register(BOB, "Bob", "Marsh")
    first, second = home.buy(tea, ANNA), work.buy(tea, ANNA)
    bobs = bob.buy(tea, {"first_name": "Bob", "last_name": "Marsh", "line1": "9 Mill Road"})
    for browser, later, now in ((home, salt, jam), (work, rice, oil)):
        browser.save_for_later(later)
        browser.add(now)
    keep, remove = (rows("auth.User").get(email=email).pk for email in (HOME, WORK))
    yield "Before, each account sees one order", (home.history(), work.history()) == ({first}, {second})
    yield "Before, each has a saved basket", rows("basket.Basket").filter(status="Saved").count() == 2

    source = workspace.connect("shop", database, allow_effects=True)
    yield "The platform is recognised", source.profile == "oscar"
    yield (
        "The two accounts are found",
        [set(group.customers) for group in workspace.find("shop")] == [{keep, remove}],
    )
    merge = apply(workspace, workspace.propose("shop", {"merges": [{"keep": keep, "remove": [remove]}]}))
    anna = Browser().log_in(HOME)
    yield "The survivor logs in, and sees both histories", anna.history() == {first, second}
    yield "She can open the other account's order", anna.can_open(second)
    yield "Her own session goes on", home.is_logged_in()
    yield "The removed account's session is dead", not work.is_logged_in()
    yield "Its password lets nobody in", not Browser().log_in(WORK).is_logged_in()
    yield "Her address is listed once", anna.text("customer:address-list").count(ANNA["line1"]) == 1
    yield "Bob sees only his own order", bob.history() == {bobs} and not bob.can_open(second)

    [found] = workspace.guest_orders("shop").items
    yield "Before the claim, she cannot open her guest order", not anna.can_open(as_guest)
    proposal = {"claims": [{"customer": found.customer, "orders": list(found.orders)}]}
    claim = apply(workspace, workspace.propose("shop", proposal))
    yield (
        "After it, that is in her history",
        anna.history() == {first, second, as_guest} and anna.can_open(as_guest),
    )

    for plan in (claim, merge):
        apply(workspace, workspace.undo(plan.id))
    again = [Browser().log_in(email).history() for email in (HOME, WORK)]
    yield "After both undos, each account logs in and sees its own order", again == [{first}, {second}]

    apply(workspace, workspace.propose("shop", {"merges": [{"keep": keep, "remove": [remove]}]}))
    basket = Browser().log_in(HOME).text("basket:summary")
    wanted = ("Plum jam", "Olive oil", "Sea salt", "Wild rice")
    yield (
        "Merged again, her basket page has what both accounts chose and saved",
        all(t in basket for t in wanted),
    )


def main() -> int:
    with tempfile.TemporaryDirectory() as folder, Workspace(Path(folder, "workspace")) as workspace:
        database = Path(folder, "shop.sqlite")
        install(database)
        print(f"django-oscar {oscar.get_version()} on Django {django.get_version()}")
        failed = False
        for claim, holds in story(workspace, database):
            print("ok  " if holds else "FAIL", claim, flush=True)
            failed = failed or not holds
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
