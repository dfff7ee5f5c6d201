"""The objects that users hold. They label what the layers below compute, and delegate."""
