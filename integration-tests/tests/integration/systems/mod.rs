mod connections;
mod requests;
mod sql;
