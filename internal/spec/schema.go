package spec

import (
	"io/fs"
	"reflect"
	"slices"
	"strconv"

	"github.com/ldfpg/ldfpg/step"
)

// object is a JSON object, such as a schema.
type object = map[string]any

// Schema returns a JSON Schema of specs, with the parameters of the steps as their own types give
// them.
func Schema(steps step.Registry, recipes fs.FS) (map[string]any, error) {
	definitions := object{}
	for name, definition := range steps {
		definitions[name] = stepSchema(definition)
	}
	var recipeRules []any
	for _, name := range Recipes(recipes) {
		recipe, err := Load(name, recipes)
		if err != nil {
			return nil, err
		}
		recipeRules = append(recipeRules, recipeRule(name, recipe))
	}

	schema := specKeys.schema()
	schema["$schema"] = "http://json-schema.org/draft-07/schema#"
	schema["definitions"] = definitions
	schema["allOf"] = recipeRules
	property(schema, extendsKey)["examples"] = Recipes(recipes)
	property(schema, stepsKey)["additionalProperties"] = templateSchema(steps)
	return schema, nil
}

// templateSchema checks a template's parameters against the step that it uses.
func templateSchema(steps step.Registry) object {
	rules := []any{}
	for _, name := range steps.Names() {
		rules = append(rules, object{"if": hasValue(usesKey, name), "then": hasParamsOf(name)})
	}
	schema := templateTable().schema()
	schema["allOf"] = rules
	property(schema, usesKey)["examples"] = steps.Names()
	return schema
}

// recipeRule is for a spec that extends a recipe. A template there that names no step has the
// parameters of the recipe's template with its label.
func recipeRule(name string, recipe *Spec) object {
	namesStep := object{"required": []string{usesKey}}
	byLabel := object{}
	for _, t := range recipe.Templates {
		byLabel[t.Label.Text()] = object{"if": namesStep, "else": hasParamsOf(t.Uses.Text())}
	}
	templates := object{"properties": byLabel}
	return object{
		"if":   hasValue(extendsKey, name),
		"then": object{"properties": object{stepsKey: templates}},
	}
}

// hasParamsOf is of a template whose parameters are those of a step.
func hasParamsOf(stepName string) object {
	reference := object{"$ref": "#/definitions/" + stepName}
	return object{"properties": object{withKey: reference}}
}

// stepSchema is of a step's parameters.
func stepSchema(definition *step.Step) object {
	schema := structSchema(definition.Params, nil)
	schema["description"] = definition.Doc
	for _, param := range definition.Params {
		if value := definition.Default(param.Name); value != nil {
			property(schema, param.Name)["default"] = value
		}
	}
	return schema
}

func structSchema(params []step.Param, enclosing []reflect.Type) object {
	properties := object{}
	for _, p := range params {
		schema := paramSchema(p, enclosing)
		if doc := p.Tag.Get("doc"); doc != "" {
			schema["description"] = doc
		}
		properties[p.Name] = schema
	}
	return closed(properties)
}

// paramSchema is told the types that enclose the parameter. Where a type contains itself, anything
// passes.
func paramSchema(p step.Param, enclosing []reflect.Type) object {
	if slices.Contains(enclosing, p.Type) {
		return object{}
	}
	if p.Type == fileType {
		return fileSchema(p)
	}
	enclosing = append(enclosing, p.Type)
	element := func() object { return paramSchema(step.Param{Type: p.Type.Elem(), Tag: p.Tag}, enclosing) }

	switch p.Type.Kind() {
	case reflect.String:
		if len(p.Choices()) > 0 {
			return object{"enum": p.Choices()}
		}
		return scalarSchema()
	case reflect.Interface:
		return object{}
	case reflect.Bool:
		return object{"type": "boolean"}
	case reflect.Pointer:
		return anyOf(element(), object{"type": "null"})
	case reflect.Slice:
		return oneOrMore(element())
	case reflect.Array:
		length := p.Type.Len()
		return object{"type": "array", "items": element(), "minItems": length, "maxItems": length}
	case reflect.Map:
		return mappingOf(element())
	case reflect.Struct:
		return structSchema(step.ParamsOf(p.Type), enclosing)
	}
	return numberSchema(p)
}

// scalarSchema is of text, since any scalar is read as it was typed.
func scalarSchema() object { return object{"type": []string{"string", "number", "boolean"}} }

func fileSchema(p step.Param) object {
	mapping := fileKeys.schema()
	mapping["type"] = "object" // It may not be null, as other mappings may.
	if p.Required() {
		mapping["required"] = []string{"path"}
	}
	return anyOf(scalarSchema(), mapping)
}

// boundKeywords has the schema's keyword for each struct tag that bounds a number.
var boundKeywords = map[string]string{
	"min":   "minimum",
	"max":   "maximum",
	"above": "exclusiveMinimum",
	"below": "exclusiveMaximum",
}

func numberSchema(p step.Param) object {
	schema := object{"type": "integer"}
	if reflect.Zero(p.Type).CanFloat() {
		schema["type"] = "number"
	}
	for tag, keyword := range boundKeywords {
		if bound, err := strconv.ParseFloat(p.Tag.Get(tag), 64); err == nil {
			schema[keyword] = bound
		}
	}
	return schema
}

// What follows are the words that schemas are written in.

var textOrNull = object{"type": []string{"string", "null"}}

func typed(jsonType, description string) object {
	return object{"type": jsonType, "description": description}
}

// closed is of a mapping that may have some keys, and no others but merges and those for anchors.
func closed(properties object) object {
	return object{
		"type":                 []string{"object", "null"},
		"properties":           properties,
		"patternProperties":    object{"^(x-|<<$)": true},
		"additionalProperties": false,
	}
}

// property returns the schema of one key of a closed mapping.
func property(schema object, key string) object {
	return schema["properties"].(object)[key].(object)
}

// mappingOf is of a mapping with any keys. It takes the schema of the values, or true for any.
func mappingOf(values any) object { return object{"type": "object", "additionalProperties": values} }

func anyOf(schemas ...any) object { return object{"anyOf": schemas} }

func oneOrMore(item object) object { return anyOf(item, object{"type": "array", "items": item}) }

// hasValue is of a mapping in which a key has a certain value.
func hasValue(key, value string) object {
	return object{
		"type":       "object",
		"required":   []string{key},
		"properties": object{key: object{"const": value}},
	}
}
