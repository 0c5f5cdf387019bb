mod authoring;
mod values;
