"""Creates the schema and the existing data. The argument is the JSON list of accounts."""

import json
import sys
from datetime import date, datetime, timezone

import django

django.setup()

from django.contrib.auth.models import Group, Permission, User
from django.core.management import call_command
from django.utils.text import slugify
from shop.models import Category, Customer, Order, Product, Supplier

call_command("migrate", run_syncdb=True, verbosity=0)


def create_group(name, actions, model_names):
    group = Group.objects.create(name=name)
    codenames = [f"{action}_{model_name}" for action in actions for model_name in model_names]
    group.permissions.set(Permission.objects.filter(codename__in=codenames))
    return group


catalogue_group = create_group("Catalogue", ["view", "add", "change"], ["category", "supplier", "product"])
support_group = create_group("Support", ["view", "change"], ["customer", "order", "orderline"])

for account in json.loads(sys.argv[1]):
    username = account["username"]
    user = User.objects.create_user(
        username, f"{username}@example.com", account["password"], is_staff=True, is_superuser=account["privileged"]
    )
    if not account["privileged"]:
        user.groups.add(catalogue_group)
User.objects.create_user("tomas", "tomas@example.com", is_staff=True).groups.add(support_group)

categories = [Category.objects.create(name=name, slug=slugify(name)) for name in ["Kitchen", "Garden", "Lighting"]]
categories.append(Category.objects.create(name="Cookware", slug="cookware", parent=categories[0]))

suppliers = [
    Supplier.objects.create(name=name, country=country, tax_id=f"{country}-10492", website="https://example.com/")
    for name, country in [("Nordwerk", "DE"), ("Hikari Trading", "JP"), ("Lakeside Goods", "US")]
]

products = []
for index, name in enumerate(["Chef's knife", "Watering can", "Desk lamp", "Cast iron pan", "Kettle", "Trowel"]):
    product = Product.objects.create(
        name=name,
        slug=slugify(name),
        category=categories[index % len(categories)],
        price=f"{12 + 7 * index}.50",
        available_from=date(2024, 1 + index, 15),
        description=f"{name} with a warranty of two years.",
    )
    product.suppliers.set(suppliers[: 1 + index % len(suppliers)])
    products.append(product)

for index, name in enumerate(["Ada Okafor", "Jonas Lindqvist", "Mei Tanaka", "Paulo Reis"]):
    customer = Customer.objects.create(
        name=name,
        nickname=name.split()[0],
        email=f"{slugify(name)}@example.com",
        birth_date=date(1980 + index, 3, 9),
        tier="gold" if index == 0 else "standard",
    )
    order = Order.objects.create(
        reference=f"SO-{1001 + index}",
        customer=customer,
        status=Order.STATUSES[index % len(Order.STATUSES)][0],
        placed_at=datetime(2024, 9, 1 + index, 10, 30, tzinfo=timezone.utc),
        tracking_code=f"TRK{7700 + index}",
    )
    for product in products[index : index + 2]:
        order.orderline_set.create(product=product, quantity=1 + index)
