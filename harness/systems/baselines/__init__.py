"""The systems that agents are measured against: the ceiling, the floor, haystacks and retrieval."""
