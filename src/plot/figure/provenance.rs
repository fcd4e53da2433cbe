//! What a figure was made from, as named text. Files have it in full, and a page prints it as a caption.

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Provenance(pub Vec<Field>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    name: &'static str,
    value: String,
    /// How the caption words it, unless it leaves it out.
    caption: Option<String>,
    is_in_tables: bool,
}

impl Field {
    pub fn new(name: &'static str, value: &str) -> Self {
        Self { name, value: value.to_owned(), caption: None, is_in_tables: true }.captioned(name, value)
    }

    /// For text that is too long for a caption, and for a table, which repeats it in every row.
    pub fn lengthy(name: &'static str, value: String) -> Self {
        Self { name, value, caption: None, is_in_tables: false }
    }

    pub fn captioned(self, name: &str, value: &str) -> Self {
        Self { caption: Some(format!("{name}:\u{a0}{value}")), ..self }
    }
}

impl Provenance {
    pub fn with(mut self, name: &'static str, value: String) -> Self {
        self.0.push(Field::new(name, &value));
        self
    }

    /// In place of any field of that name.
    pub fn replacing(mut self, name: &'static str, value: String) -> Self {
        self.0.retain(|field| field.name != name);
        self.with(name, value)
    }

    /// For what the figure's note already tells.
    pub fn with_uncaptioned(mut self, name: &'static str, value: String) -> Self {
        self.0.push(Field { name, value, caption: None, is_in_tables: true });
        self
    }

    /// Empty if there is no such field.
    pub fn get(&self, name: &str) -> &str {
        self.0.iter().find(|field| field.name == name).map_or("", |field| &field.value)
    }

    pub fn fields(&self) -> Vec<(&'static str, String)> {
        self.0.iter().map(|field| (field.name, field.value.clone())).collect()
    }

    pub fn table_fields(&self) -> Vec<(&'static str, String)> {
        self.0.iter().filter(|field| field.is_in_tables).map(|field| (field.name, field.value.clone())).collect()
    }

    pub fn caption(&self) -> String {
        Vec::from_iter(self.0.iter().filter_map(|field| field.caption.as_deref())).join(" · ")
    }
}
