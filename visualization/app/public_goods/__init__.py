"""The public goods page, and the views of a PublicGoodsModel."""
