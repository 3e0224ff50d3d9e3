"""Hand-written C. A generated file embeds the parts that its model needs."""
