mod callers;
mod other_programs;
mod rotation;
