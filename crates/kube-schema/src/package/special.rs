//! The built-in definitions that have a JSON form of their own, and so become no object type.

#[derive(Clone, Copy)]
pub(super) enum Special {
    Text,
    IntOrString,
    Json,
    /// A CRD's schema, or a boolean.
    SchemaOrBool,
    /// A CRD's schema, or a list of them.
    SchemaOrList,
    /// A CRD's schema, or a list of strings.
    SchemaOrStrings,
}

impl Special {
    pub fn of(definition: &str) -> Option<Self> {
        let is_built_in = definition.starts_with("io.k8s.apiextensions")
            || definition.starts_with("io.k8s.apimachinery.");
        if !is_built_in {
            return None;
        }
        match definition.rsplit('.').next()? {
            "Quantity" | "Time" | "MicroTime" => Some(Special::Text),
            "IntOrString" => Some(Special::IntOrString),
            "RawExtension" | "Fields" | "FieldsV1" | "JSON" | "CustomResourceSubresourceStatus" => {
                Some(Special::Json)
            }
            "JSONSchemaPropsOrBool" => Some(Special::SchemaOrBool),
            "JSONSchemaPropsOrArray" => Some(Special::SchemaOrList),
            "JSONSchemaPropsOrStringArray" => Some(Special::SchemaOrStrings),
            _ => None,
        }
    }
}
