"""Labels changes to public packages by their own tests, and asks the product to judge them."""
