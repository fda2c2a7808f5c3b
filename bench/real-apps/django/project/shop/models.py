from django.db import models


class Category(models.Model):
    name = models.CharField(max_length=100)
    slug = models.SlugField(unique=True)
    parent = models.ForeignKey("self", null=True, blank=True, on_delete=models.SET_NULL)

    class Meta:
        verbose_name_plural = "categories"

    def __str__(self):
        return self.name


class Supplier(models.Model):
    name = models.CharField(max_length=100)
    tax_id = models.CharField(max_length=200, blank=True)
    website = models.URLField(blank=True)
    country = models.CharField(max_length=2, choices=[("DE", "Germany"), ("JP", "Japan"), ("US", "United States")])

    def __str__(self):
        return self.name


class Product(models.Model):
    name = models.CharField(max_length=100)
    slug = models.SlugField(unique=True)
    category = models.ForeignKey(Category, on_delete=models.PROTECT)
    suppliers = models.ManyToManyField(Supplier, blank=True)
    price = models.DecimalField(max_digits=8, decimal_places=2)
    available_from = models.DateField()
    is_active = models.BooleanField(default=True)
    description = models.TextField(blank=True)
    promotion = models.CharField(max_length=200, blank=True)

    def __str__(self):
        return self.name


class Customer(models.Model):
    name = models.CharField(max_length=100)
    nickname = models.CharField(max_length=200, blank=True)
    email = models.EmailField(unique=True)
    birth_date = models.DateField(null=True, blank=True)
    tier = models.CharField(max_length=10, choices=[("standard", "Standard"), ("gold", "Gold")], default="standard")

    def __str__(self):
        return self.name


class Order(models.Model):
    STATUSES = [("new", "New"), ("packed", "Packed"), ("shipped", "Shipped")]

    reference = models.CharField(max_length=100)
    customer = models.ForeignKey(Customer, on_delete=models.CASCADE)
    status = models.CharField(max_length=10, choices=STATUSES, default="new")
    placed_at = models.DateTimeField()
    tracking_code = models.CharField(max_length=200, blank=True)

    def __str__(self):
        return self.reference


class OrderLine(models.Model):
    order = models.ForeignKey(Order, on_delete=models.CASCADE)
    product = models.ForeignKey(Product, on_delete=models.PROTECT)
    quantity = models.PositiveIntegerField(default=1)
