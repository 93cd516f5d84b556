"""What an agent file is made of: primitives, contexts, tools and workers."""
