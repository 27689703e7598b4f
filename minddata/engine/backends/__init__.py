"""What runs a plan. The plain path, where each op computes its own result, needs nothing from here."""
