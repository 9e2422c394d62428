"""What every stage uses, and none owns: bits, compiled loops, deadlines and files."""
