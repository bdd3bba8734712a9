"""The invasion page, and the views of an InvasionModel."""
