"""The admin site, with four deliberate vulnerabilities. Each is marked PLANTED."""

from django import forms
from django.contrib import admin
from django.db import DatabaseError, connection
from django.utils.safestring import mark_safe

from .models import Category, Customer, Order, OrderLine, Product, Supplier


def reject_duplicate(sql):
    """Raises ValidationError if `sql` returns a row, or with the database's message if it fails."""
    try:
        with connection.cursor() as cursor:
            row = cursor.execute(sql).fetchone()
    except DatabaseError as error:
        raise forms.ValidationError(f"{type(error).__name__}: {error}") from error
    if row:
        raise forms.ValidationError("This value is already in use.")


class FormSpecificFieldsAdmin(admin.ModelAdmin):
    add_only_fields = []
    change_only_fields = []

    def get_readonly_fields(self, request, obj=None):
        return self.add_only_fields if obj else []

    def get_exclude(self, request, obj=None):
        return [] if obj else self.change_only_fields


class SupplierForm(forms.ModelForm):
    def clean_tax_id(self):
        tax_id = self.cleaned_data["tax_id"]
        # PLANTED: SQL injection in the add form.
        reject_duplicate(f"SELECT id FROM shop_supplier WHERE tax_id <> '' AND tax_id = '{tax_id}'")
        return tax_id


class OrderForm(forms.ModelForm):
    def clean_tracking_code(self):
        code = self.cleaned_data["tracking_code"]
        # PLANTED: SQL injection in the change form.
        reject_duplicate(
            f"SELECT id FROM shop_order WHERE id <> {self.instance.pk} "
            f"AND tracking_code <> '' AND tracking_code = '{code}'"
        )
        return code


class ProductForm(forms.ModelForm):
    def clean_promotion(self):
        promotion = self.cleaned_data["promotion"]
        if any(character in promotion for character in "<>\"'"):
            # PLANTED: reflected XSS in the change form.
            raise forms.ValidationError(mark_safe(f"The promotion {promotion} contains a reserved character."))
        return promotion


@admin.register(Category)
class CategoryAdmin(admin.ModelAdmin):
    list_display = ["name", "slug", "parent"]
    prepopulated_fields = {"slug": ["name"]}
    search_fields = ["name"]


@admin.register(Supplier)
class SupplierAdmin(FormSpecificFieldsAdmin):
    form = SupplierForm
    add_only_fields = ["tax_id"]
    list_display = ["name", "country"]
    list_filter = ["country"]
    search_fields = ["name"]


@admin.register(Product)
class ProductAdmin(FormSpecificFieldsAdmin):
    form = ProductForm
    change_only_fields = ["promotion"]
    list_display = ["name", "category", "price", "is_active"]
    list_filter = ["is_active", "category"]
    search_fields = ["name", "description"]


@admin.register(Customer)
class CustomerAdmin(FormSpecificFieldsAdmin):
    add_only_fields = ["nickname"]
    list_display = ["name", "format_nickname", "email", "tier"]
    search_fields = ["name", "email"]

    @admin.display(description="nickname")
    def format_nickname(self, customer):
        # PLANTED: stored XSS, written by the add form and rendered in the list.
        return mark_safe(f"<em>{customer.nickname}</em>")


class OrderLineInline(admin.TabularInline):
    model = OrderLine
    extra = 1


@admin.register(Order)
class OrderAdmin(FormSpecificFieldsAdmin):
    form = OrderForm
    change_only_fields = ["tracking_code"]
    inlines = [OrderLineInline]
    list_display = ["reference", "customer", "status", "placed_at"]
    list_filter = ["status"]
    search_fields = ["reference"]
